import { z } from '#sdk'

const count = z.int().positive()

export const Options = z.strictObject({
  /** Off, nothing is checkpointed, forked or reverted, and what is stored can only be listed. */
  domain: z.boolean().default(true),
  /** Files and folders with one of these names, at any depth, are neither held nor reverted. */
  ignore: z.array(z.string().min(1)).default(['.git', '.hg', '.svn', '.venv', '__pycache__', 'node_modules']),
  /** A larger file is left out of a checkpoint, and named under `left_out`. */
  fileBytes: count.default(2 ** 30),
  /** A workspace that holds more is refused a checkpoint. */
  checkpointBytes: count.default(20 * 2 ** 30),
  /** The same, for its number of files. */
  checkpointFiles: count.default(100_000),
})
export type Options = z.output<typeof Options>
