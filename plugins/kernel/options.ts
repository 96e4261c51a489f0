import { z } from '#sdk'

const seconds = z
  .number()
  .positive()
  .max(7 * 24 * 3600)

export const Options = z.strictObject({
  /** The interpreter to use, above every other choice. */
  python: z.string().min(1).optional(),
  /** A folder whose `.venv` holds the interpreter. */
  envDir: z.string().min(1).optional(),
  /** What goes into the environment that the host builds when it finds no ipykernel. */
  packages: z.array(z.string().min(1)).default(['ipykernel', 'pandas', 'matplotlib', 'anndata']),
  /** Variables to set in kernels. */
  env: z.record(z.string(), z.string()).default({}),
  /** Variables of the host's to pass on to kernels, beyond the usual ones. */
  passEnv: z.array(z.string()).default([]),
  /** Where bubblewrap is, if not on PATH. */
  bubblewrap: z.string().min(1).optional(),
  /** The package indexes that cells reach in every egress mode, beside those that pip's variables name. */
  packageOrigins: z
    .array(z.url({ protocol: /^https?$/ }))
    .default(['https://pypi.org', 'https://files.pythonhosted.org']),
  /** A sandbox uses ipc, unless it has the machine's network. */
  transport: z.enum(['ipc', 'tcp']).default('ipc'),
  /** Stops a kernel that has run nothing for this long, and its variables with it. Default: never. */
  idleSeconds: seconds.optional(),
  /** Under `serve`, how many kernels may wait for a session's first cell. */
  spares: z.int().min(0).max(64).default(2),
  startSeconds: seconds.default(120),
  /** How long an interrupted cell gets to end before its kernel is restarted. */
  interruptGraceSeconds: seconds.default(10),
  /** A kernel that takes more, with its subprocesses, is ended. Default: 90% of the machine's or the cgroup's. */
  maxMemoryBytes: z.int().positive().optional(),
  maxProcesses: z.int().positive().default(4096),
  /** How long the workspace or a mount may take to search for secrets. */
  searchSeconds: seconds.default(120),
  heartbeatSeconds: seconds.default(3),
  heartbeatMisses: z.int().positive().default(10),
  maxQueuedCells: z.int().positive().default(1000),
  /** How much of a cell's text, and of its other output, is kept in the cell itself. */
  maxTextChars: z.int().positive().default(1_000_000),
  maxRichChars: z.int().positive().default(8_000_000),
  /** How much of what does not fit in a cell is kept in files. */
  maxSpillBytes: z
    .int()
    .positive()
    .default(2 ** 30),
})
export type Options = z.output<typeof Options>
