import { z } from '#sdk'

const count = z.int().positive()

export const Options = z.strictObject({
  /** Off, nothing is checkpointed, forked or reverted, and what is stored can only be listed. */
  domain: z.boolean().default(true),
  /** Files and folders with one of these names, at any depth, are neither held nor reverted. */
  ignore: z.array(z.string().min(1)).default(['.git', '.hg', '.svn', '.venv', '__pycache__', 'node_modules']),
  /** A larger file is left out. */
  fileBytes: count.default(2 ** 30),
  /** A workspace that holds more than either of these is refused. */
  checkpointBytes: count.default(20 * 2 ** 30),
  checkpointFiles: count.default(100_000),
})
export type Options = z.output<typeof Options>
