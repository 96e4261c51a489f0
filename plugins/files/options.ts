import { z } from '#sdk'
import { defaultScanLimits } from './budget.ts'

const count = z.int().positive()

export const Options = z.strictObject({
  /** The most that `read_file` returns. Past it, `budget_truncated`. */
  readChars: count.default(400_000),
  /** The most of one file that is decoded, and so the largest that can be edited. */
  textBytes: count.max(128 * 2 ** 20).default(8 * 2 ** 20),
  /** The most that `glob` and `list_dir` return. Past it, `truncated`. */
  listEntries: count.default(1000),
  /** The most that `grep` returns. Past it, `truncated`. */
  grepHits: count.max(1000).default(200),
  /** The text of each, which is then cut. */
  hitChars: count.default(400),
  /** The entries of one scan. Past it, `scan_truncated`; in the look for links that precedes each call, `denied`. */
  scanEntries: count.default(defaultScanLimits.scanEntries),
  /** The time of one scan, with the same effects. */
  scanSeconds: z.number().positive().max(3600).default(defaultScanLimits.scanSeconds),
  /** How open folders are reached. Default: `proc` on Linux, `libc` on macOS. */
  openVia: z.enum(['proc', 'libc']).optional(),
})
export type Options = z.output<typeof Options>
