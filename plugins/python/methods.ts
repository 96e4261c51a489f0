import { requirement } from 'labhost/plugins/environments/contract'
import { defineMethod, z } from '#sdk'

export const methods = {
  install: defineMethod({
    name: 'kernel.install',
    summary: 'Install packages for this project, from PyPI or conda. The kernel is not restarted.',
    description:
      "What it adds belongs to the project, or in a team to the member. Another running kernel gets conda's " +
      'packages at its next start.',
    example: 'host.kernel.install(["scanpy", "biopython>=1.84"])',
    input: z.strictObject({
      packages: z.preprocess(
        (given) => (typeof given === 'string' ? [given] : given),
        z.array(requirement).min(1).max(200),
      ),
      source: z
        .string()
        .trim()
        .toLowerCase()
        .pipe(z.enum(['pypi', 'conda']))
        .default('pypi'),
      channels: z.array(requirement).max(20).optional().describe("For conda, ahead of the user's own."),
    }),
    output: z.object({ ok: z.literal(true), packages: z.array(z.string()), python: z.string(), log: z.string() }),
    policy: { effect: 'execute', default: 'ask', target: ({ packages }) => packages.join(' ') },
    timeout: 3600,
  }),

  choose: defineMethod({
    name: 'kernel.choose',
    summary:
      "Choose this workspace's Python interpreter, or one of its environments. It takes effect at the next kernel start.",
    example: 'host.kernel.choose(".venv/bin/python")',
    input: z
      .strictObject({
        python: z.string().trim().min(1).max(4096).optional(),
        env: z.string().trim().min(1).max(4096).optional().describe('A name that envs.list gives.'),
      })
      .refine(({ python, env }) => (python === undefined) !== (env === undefined), 'expected either python or env'),
    output: z.object({ python: z.string(), version: z.string(), restart_required: z.boolean() }),
    policy: { effect: 'execute', default: 'ask', target: ({ python, env }) => python ?? `env:${env}` },
    timeout: 3600,
  }),
}
