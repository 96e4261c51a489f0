import { defineMethod, z } from '#sdk'

const exportFormats = ['ipynb', 'crate'] as const

export const Exported = z.object({
  format: z.enum(exportFormats),
  path: z.string(),
  bytes: z.int(),
  sha256: z.string(),
  cells: z.int(),
  gaps: z.array(z.string()).describe('What the export lacks, and why.'),
  unsearched: z.array(z.string()).describe('What is in it, and could not be searched for secrets.'),
  supersedes: z.array(z.string()).describe("The SHA-256 of each of the session's earlier exports."),
})
export type Exported = z.output<typeof Exported>

export const methods = {
  keepInput: defineMethod({
    name: 'kernel.keep_input',
    summary: 'Copy a file that a cell has read, and is about to overwrite. The kernel calls this for you.',
    input: z.strictObject({ path: z.string().min(1).max(4096) }),
    output: z.object({ is_kept: z.boolean() }),
    policy: { effect: 'store', default: 'allow', follows: 'kernel.execute', target: ({ path }) => path },
    timeout: null,
    quiet: true,
  }),

  sessionExport: defineMethod({
    name: 'session_export',
    summary: 'Export the session as a notebook, or as an RO-Crate zip that "labhost replay" reruns offline.',
    description:
      'Cells that have not ended are left out, the calling one too. It replaces only an earlier export of this ' +
      'session that nobody has edited. A file that holds a known secret is left out whole. The search opens gzip ' +
      'and zip; other archives are left out if the session has had a credential, and otherwise named in ' +
      'unsearched. HDF5, Parquet and PDF are searched as they are stored.',
    example: 'host.session_export("crate", "analysis.crate.zip")',
    input: z.strictObject({
      format: z.string().trim().toLowerCase().pipe(z.enum(exportFormats)).optional().meta({
        default: 'ipynb',
        description: 'It is crate if the path ends in .zip, or with any of the last three.',
      }),
      path: z.string().min(1).max(4096).optional().describe("Default: a folder of the host's that cells can read."),
      overwrite: z.boolean().default(false).describe('Replace a file there, even if it is no export of this session.'),
      only: z
        .preprocess(
          (given) => (typeof given === 'string' ? [given] : given),
          z.array(z.string().min(1).max(4096)).min(1).max(1000),
        )
        .optional()
        .describe('Export just the statements that made these files or versions, with what those need.'),
      with_mounts: z.boolean().default(false).describe('Put mounted data into the crate, and not just its checksums.'),
      with_packages: z.boolean().default(false).describe('Put the packages in, so that it replays with no network.'),
    }),
    output: Exported,
    policy: { effect: 'write', default: 'allow', group: 'session', guarded: true, taped: true },
    timeout: null,
  }),
}

export type ExportRequest = z.output<typeof methods.sessionExport.input>
