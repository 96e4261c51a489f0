import { z } from '#sdk'

const count = z.int().positive()

export const Options = z.strictObject({
  /** The lists and objects in a submission's output. */
  outputContainers: count.default(65_536),
  /** The nesting of a submission's output. */
  outputLevels: count.default(24),
  /** The most files and artifacts that one output names. */
  claims: count.default(10_000),
  /** The longest summary that is compared with metrics. */
  summaryChars: count.default(100_000),
  /** A source file or an entry point that is given as evidence. */
  sourceFileBytes: count.default(4 * 2 ** 20),
  /** Applying a schema. Past it, `invalid_input`. */
  schemaSeconds: z.number().positive().max(60).default(5),
})
export type Options = z.output<typeof Options>
