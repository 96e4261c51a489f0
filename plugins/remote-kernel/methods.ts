import { defineMethod, z } from '#sdk'

export const methods = {
  allocate: defineMethod({
    name: 'kernel.allocate',
    summary: "Start a session's place on its target, unless it has one. Its first cell calls this for you.",
    description: 'It returns once Slurm has accepted the job, which may then wait in the queue.',
    output: z.object({
      session: z.string(),
      target: z.string(),
      workspace: z.string(),
      slurm_job: z.string().nullable(),
    }),
    policy: { effect: 'execute', default: 'ask', guarded: true, taped: false },
    timeout: 300,
  }),

  release: defineMethod({
    name: 'kernel.release',
    summary: 'End the kernel of a session on a target, and free its allocation. Its files stay.',
    output: z.object({ released: z.boolean().describe('False if it had none.') }),
    policy: { effect: 'execute', default: 'allow', taped: false, urgent: true },
    timeout: 300,
  }),
}
