import { seconds } from '#lib/quantities'
import { z } from '#sdk'

export const Options = z.strictObject({
  /** Variables to set in kernels. */
  env: z.record(z.string(), z.string()).default({}),
  /**
   * Variables of the host's to pass on to kernels, beside paths, locale, thread counts, GPU visibility, certificates
   * and pip's index.
   */
  passEnv: z.array(z.string()).default([]),
  /** Where bubblewrap is, if not on PATH. */
  bubblewrap: z.string().min(1).optional(),
  /** The package indexes that cells reach in every egress mode, beside those that pip's variables name. */
  packageOrigins: z
    .array(z.url({ protocol: /^https?$/ }))
    .default(['https://pypi.org', 'https://files.pythonhosted.org']),
  /** A sandbox uses ipc, unless it has the machine's network. */
  transport: z.enum(['ipc', 'tcp']).default('ipc'),
  /**
   * A kernel that takes more, with its subprocesses, is ended. Memory-mapped files do not count. Default: 90% of the
   * machine's or the cgroup's.
   */
  maxMemoryBytes: z.int().positive().optional(),
  /** A kernel that has more is ended. */
  maxProcesses: z.int().positive().default(4096),
  /** How long the workspace or a mount may take to search for secrets. Past it, `unavailable`. */
  searchSeconds: seconds.default(120),
})
export type Options = z.output<typeof Options>
