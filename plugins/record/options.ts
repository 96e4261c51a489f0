import { z } from '#sdk'

export const Options = z.strictObject({
  /** The largest response, or file written by a call, that the tape copies. Also all the inputs of one cell. */
  copyBytes: z
    .int()
    .min(0)
    .default(64 * 2 ** 20),
  /** The largest file that goes into a crate. */
  crateFileBytes: z
    .int()
    .min(0)
    .default(4 * 2 ** 30),
  /** How much of a file's archives is searched for secrets, beyond 100 times its size. A larger one is left out. */
  unpackedBytes: z
    .int()
    .min(0)
    .default(2 ** 30),
})
export type Options = z.output<typeof Options>
