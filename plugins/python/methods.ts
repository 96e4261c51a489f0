import { defineMethod, z } from '#sdk'

const requirement = z
  .string()
  .trim()
  .max(500)
  .regex(/^[^-\p{Cc}]\P{Cc}*$/u, 'expected a requirement, not an option')

export const methods = {
  install: defineMethod({
    name: 'kernel.install',
    summary: 'Install Python packages for this project. The kernel is not restarted.',
    example: 'host.kernel.install(["scanpy", "biopython>=1.84"])',
    input: z.strictObject({
      packages: z.preprocess(
        (given) => (typeof given === 'string' ? [given] : given),
        z.array(requirement).min(1).max(200),
      ),
    }),
    output: z.object({ ok: z.literal(true), packages: z.array(z.string()), python: z.string(), log: z.string() }),
    policy: { effect: 'execute', default: 'ask', target: ({ packages }) => packages.join(' ') },
    timeout: 3600,
  }),

  choose: defineMethod({
    name: 'kernel.choose',
    summary: "Choose this workspace's Python interpreter. It takes effect at the next kernel start.",
    example: 'host.kernel.choose(".venv/bin/python")',
    input: z.strictObject({ python: z.string().trim().min(1).max(4096) }),
    output: z.object({ python: z.string(), version: z.string(), restart_required: z.boolean() }),
    policy: { effect: 'execute', default: 'ask', target: ({ python }) => python },
  }),
}
