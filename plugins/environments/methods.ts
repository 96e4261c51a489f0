import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { defineMethod, z } from '#sdk'

export const requirement = z
  .string()
  .trim()
  .max(500)
  .regex(/^[^-\p{Cc}]\P{Cc}*$/u, 'expected a requirement, not an option')

const requirements = z.preprocess(
  (given) => (typeof given === 'string' ? [given] : given),
  z.array(requirement).max(200),
)
const name = z
  .string()
  .trim()
  .regex(/^\w[\w.-]{0,63}$/, 'expected up to 64 letters, digits, dots and dashes')

const Summary = z.object({
  name: z.string(),
  python: z.string().describe('Its version.'),
  requested: z.array(z.string()),
  packages: z.record(z.string(), z.string()).describe('The version of each from PyPI.'),
  conda: z.record(z.string(), z.string()),
  created_at: z.number(),
})
export type Summary = z.output<typeof Summary>

/** The file in which a project says what it needs. A pyproject.toml with no lock may only hold tools' settings. */
export function projectFileIn(folder: string): string | undefined {
  const has = (file: string): boolean => existsSync(join(folder, file))
  const found = ['environment.yml', 'environment.yaml', 'uv.lock', 'requirements.txt'].find(has)
  return found === 'uv.lock' ? 'pyproject.toml' : found
}

export const methods = {
  create: defineMethod({
    name: 'envs.create',
    summary: 'Build a named, locked environment from PyPI and conda packages, or from a file that lists them.',
    description:
      "With neither packages nor a file, it reads the project's own. Use it with kernel.choose(env=name), and a " +
      'restart. Asking again for the same packages keeps their versions, so to upgrade, delete it first. Python ' +
      "comes from conda if anything does. Each build step runs in a sandbox, and gets no password from an index's " +
      'address.',
    example: 'host.envs.create("rna", ["scanpy", "bioconda::samtools"])',
    input: z.strictObject({
      name,
      packages: requirements.optional().describe('From PyPI, or from conda if written as "channel::name".'),
      file: z
        .string()
        .min(1)
        .max(4096)
        .optional()
        .describe('An environment.yml, a requirements.txt, a pyproject.toml, or a script with inline metadata.'),
      conda: requirements.optional().describe("From the user's conda channels."),
      python: z.string().max(100).optional().describe('Such as "3.12" or ">=3.11".'),
    }),
    output: Summary.extend({ replaced: z.boolean().describe('The name was that of other packages.') }),
    policy: {
      effect: 'execute',
      default: 'ask',
      target: ({ name, packages = [], conda = [], file }) => [name, ...packages, ...conda, file ?? []].flat().join(' '),
    },
    timeout: 3600,
  }),

  list: defineMethod({
    name: 'envs.list',
    summary: "List the project's environments, with their packages.",
    output: z.object({ environments: z.array(Summary) }),
    policy: { effect: 'read', default: 'allow', taped: true },
    viewable: true,
  }),

  delete: defineMethod({
    name: 'envs.delete',
    summary: "Forget one of the project's environments. Its files go too, unless something else uses them.",
    input: z.strictObject({ name: z.string().trim().min(1).max(4096) }),
    output: z.object({ deleted: z.string() }),
    policy: { effect: 'execute', default: 'ask', target: ({ name }) => name },
    timeout: 600,
  }),
}
