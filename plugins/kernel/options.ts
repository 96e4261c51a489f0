import { count, GiB, seconds } from '#lib/quantities'
import { z } from '#sdk'

export const Options = z.strictObject({
  /** The id of the language that sessions get, which a plugin adds. Default: `python`. */
  language: z.string().optional(),
  /** The id of the launcher that starts their kernels. Default: `local`, the sandbox. */
  launcher: z.string().optional(),
  /** Stops a kernel that has run nothing for this long, and its variables with it. Default: never. */
  idleSeconds: seconds.optional(),
  /** Under `serve`, how many kernels may wait for a session's first cell. Each takes about 60 MB. */
  spares: z.int().min(0).max(64).default(2),
  /** A kernel's start. Past it, `unavailable`. */
  startSeconds: seconds.default(120),
  /** How long an interrupted cell gets to end before its kernel is restarted. */
  interruptGraceSeconds: seconds.default(10),
  /** The time between heartbeats. */
  heartbeatSeconds: seconds.default(3),
  /** Unanswered heartbeats, after which the kernel is restarted. */
  heartbeatMisses: z.int().positive().default(10),
  /** A session's unfinished cells. Past it, `rate_limited`. */
  maxQueuedCells: z.int().positive().default(1000),
  /**
   * The text that a cell keeps, beside its end. The whole goes to a file, which a notice names and `kernel.output`
   * reads.
   */
  maxTextChars: z.int().positive().default(1_000_000),
  /** The same for its other output. An image is kept whole or goes whole to a file. */
  maxRichChars: z.int().positive().default(8_000_000),
  /** How much of what does not fit in a cell is kept in files. The rest is lost, with a notice. */
  maxSpillBytes: count.default(GiB),
})
export type Options = z.output<typeof Options>
