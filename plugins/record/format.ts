import { Lock, Plan } from 'labhost/plugins/environments/contract'
import { CellStatus } from 'labhost/plugins/kernel/contract'
import { Draw } from 'labhost/plugins/provenance/contract'
import { Processor, Seeds } from 'labhost/plugins/python/contract'
import { type ErrorCode, z } from '#sdk'
import { errorStatus } from '#sdk/errors'

// What a crate holds. Crates are kept for years, so a change that an older reader would misread needs a new version.

export const formatVersion = 2

export const names = {
  checksums: 'SHA256SUMS',
  metadata: 'ro-crate-metadata.json',
  manifest: 'record.json',
  notebook: 'notebook.ipynb',
} as const

/** The most that a reader holds in memory as one JSON document. */
export const maxDocumentBytes = 256 * 2 ** 20
export const maxEntries = 200_000

const id = z.string().min(1).max(100)
const sha256 = z.string().regex(/^[0-9a-f]{64}$/)
const bytes = z.int().min(0)
const absolutePath = z.string().max(4096).regex(/^\/./)
const path = z
  .string()
  .max(4096)
  .refine(
    (text) => text.split('/').every((part, index) => (part || index === 0) && part !== '..' && !part.includes('\0')),
    'expected a path that stays where it starts',
  )
  .min(1)

const File = z.object({ path, sha256, bytes })

const errorCodes = Object.keys(errorStatus) as ErrorCode[]

export const TapeEntry = z.object({
  method: z
    .string()
    .max(200)
    .regex(/^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*$/),
  /** In the order of Python's positional arguments, for a reader that lacks the method's plugin. */
  parameters: z.array(z.string().max(200)).max(200),
  args: z.unknown(),
  /** Whose kernel made the call. One from anywhere else is on record, and is not made again. */
  caller: z.enum(['kernel', 'child', 'outside']),
  cell_id: id.nullable(),
  call_id: id.optional(),
  at: z.int(),
  outcome: z.union([
    z.strictObject({ error: z.object({ code: z.enum(errorCodes), message: z.string() }) }),
    z.strictObject({ result: z.unknown() }),
  ]),
  /** `sha256` is null for a body that was not read to its end. */
  responses: z.array(
    z.object({
      url: z.string(),
      status: z.int(),
      content_type: z.string().nullable(),
      sha256: sha256.nullable(),
      bytes,
    }),
  ),
  /** The files that it was given by name, which must be the same for its answer to hold. */
  reads: z.array(z.object({ path, sha256 })).default([]),
  files: z.array(File),
  version_ids: z.array(id),
})
export type TapeEntry = z.output<typeof TapeEntry>

export const Environment = z.object({
  python: z.string().max(100),
  packages: z.record(z.string().max(200), z.string().max(200)),
})
export type Environment = z.output<typeof Environment>

/** A file that no cell made. It is put in place before the cell that first read it. */
export const Input = File.extend({
  cell_id: id,
  executable: z.boolean(),
  /** Mounted data, which whoever replays the crate has to bring. */
  is_cited: z.boolean().default(false),
})
export type Input = z.output<typeof Input>

/** A file as a cell left it. Its checksum is null if it changed before one was taken. */
export const Output = File.extend({
  sha256: sha256.nullable(),
  cell_id: id,
  /** The statement that wrote it. */
  code: z.string().nullable(),
  /** No later cell wrote it. Only such a one has its bytes in the crate, and decides the verdict. */
  is_final: z.boolean(),
})
export type Output = z.output<typeof Output>

/** One kernel's start. `lock` counts the manifest's `locks` from 0. */
const Kernel = z.object({
  generation: z.int(),
  lock: z.int().min(0),
  seeds: Seeds.nullable(),
  processor: Processor.optional(),
})

const Submission = z.looseObject({
  task_status: z.string().max(100),
  output: z.unknown(),
  /** Null if it was submitted from outside the cells, and so is not made again. */
  cell_id: id.nullable(),
})

export const Artifact = z.object({
  version_id: id,
  artifact_id: id,
  filename: z.string().min(1).max(4096),
  content_type: z.string().max(500),
  path: path.nullable(),
  sha256,
  bytes,
  source: z.unknown(),
  /** Made by a cell's code, by a taped call from a cell, or by a child agent, or else given to the session. */
  origin: z.enum(['cell', 'call', 'agent', 'given']),
  /** The last cell that had begun when it was saved. */
  cell_id: id.nullable(),
})
export type Artifact = z.output<typeof Artifact>

export const Mounts = z.array(z.object({ path: absolutePath, given: absolutePath, is_folder: z.boolean() })).max(100)

/** Files are named by checksum. One whose bytes are not in the crate has a line in `gaps`. */
export const Manifest = z.object({
  format: z.literal([1, formatVersion]),
  session: z.object({
    id,
    name: z.string().nullable(),
    mode: z.enum(['analysis_run', 'reusable_pipeline', 'codebase_change']),
    workspace: absolutePath,
    mounts: Mounts,
  }),
  environment: Environment.nullable(),
  /** Folders that a cell wrote into, and did not make. */
  folders: z.array(z.object({ cell_id: id, path })),
  inputs: z.array(Input),
  artifacts: z.array(Artifact),
  /** The entries that hold the taped calls, oldest first. */
  tape: z.array(z.string()),
  gaps: z.array(z.string()),

  // Format 1 has none of these.
  outputs: z.array(Output).default([]),
  submission: Submission.nullable().default(null),
  /** The files that it was cut down to, if it was. */
  only: z.array(path).default([]),
  /** What a cell needs, and the crate neither holds nor cites. */
  left_out: z.array(z.object({ cell_id: id, path })).default([]),
  programs: z
    .array(z.object({ name: z.string().max(4096), sha256, cell_id: id }))
    .max(10_000)
    .default([]),
  kernels: z.array(Kernel).max(10_000).default([]),
  locks: z.array(Lock).max(100).default([]),
  /** For each lock, the packages that are inside. */
  packed: z.array(Plan).max(100).default([]),
})
export type Manifest = z.output<typeof Manifest>

/** Under `labhost` in a notebook cell's metadata. */
export const CellFacts = z.object({
  status: CellStatus,
  /** Null if the cell never began. A change means that the kernel was restarted. */
  generation: z.int().nullable(),
  seconds: z.number().min(0),
  /** Those of its statements that drew on chance, or left variables with these digests. */
  statements: z
    .array(z.object({ code: z.string(), draw: Draw.optional(), digests: z.record(z.string(), z.string()).optional() }))
    .optional(),
})
export type CellFacts = z.output<typeof CellFacts>

export function tapeEntryName(index: number): string {
  return `tape/${String(index + 1).padStart(6, '0')}.json`
}
