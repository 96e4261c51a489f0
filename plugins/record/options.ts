import { countOrZero, GiB, MiB } from '#lib/quantities'
import { z } from '#sdk'

export const Options = z.strictObject({
  /**
   * The largest response, or file written by a call, that the tape copies. Also all the inputs of one cell. A larger
   * file is read at the export, if it is unchanged.
   */
  copyBytes: countOrZero.default(64 * MiB),
  /** How much the tape copies of the inputs that one cell overwrites. The rest are unresolved, as `changed`. */
  overwrittenBytes: countOrZero.default(GiB),
  /** A larger file that a cell wrote, and nobody saved, is in a crate by its checksum alone. */
  outputBytes: countOrZero.default(256 * MiB),
  /** The largest file that goes into a crate. A larger one is named under `gaps`. */
  crateFileBytes: countOrZero.default(4 * GiB),
  /** How much of a file's archives is searched for secrets, beyond 100 times its size. A larger one is left out. */
  unpackedBytes: countOrZero.default(GiB),
})
export type Options = z.output<typeof Options>
