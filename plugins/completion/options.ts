import { z } from '#sdk'

const count = z.int().positive()

export const Options = z.strictObject({
  /** The most lists and objects in one output. */
  outputContainers: count.default(65_536),
  outputLevels: count.default(24),
  /** The most files and artifacts that one output names. */
  claims: count.default(10_000),
  /** The longest summary that is compared with metrics. */
  summaryChars: count.default(100_000),
  sourceFileBytes: count.default(4 * 2 ** 20),
  schemaSeconds: z.number().positive().max(60).default(5),
})
export type Options = z.output<typeof Options>
