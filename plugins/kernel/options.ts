import { count, GiB, seconds } from '#lib/quantities'
import { z } from '#sdk'

export const Options = z.strictObject({
  /** The ids of the language and the launcher that sessions get. Default: the built-in ones. */
  language: z.string().optional(),
  launcher: z.string().optional(),
  /** Stops a kernel that has run nothing for this long, and its variables with it. Default: never. */
  idleSeconds: seconds.optional(),
  /** Under `serve`, how many kernels may wait for a session's first cell. */
  spares: z.int().min(0).max(64).default(2),
  startSeconds: seconds.default(120),
  /** How long an interrupted cell gets to end before its kernel is restarted. */
  interruptGraceSeconds: seconds.default(10),
  heartbeatSeconds: seconds.default(3),
  heartbeatMisses: z.int().positive().default(10),
  maxQueuedCells: z.int().positive().default(1000),
  /** How much of a cell's text, and of its other output, is kept in the cell itself. */
  maxTextChars: z.int().positive().default(1_000_000),
  maxRichChars: z.int().positive().default(8_000_000),
  /** How much of what does not fit in a cell is kept in files. */
  maxSpillBytes: count.default(GiB),
})
export type Options = z.output<typeof Options>
