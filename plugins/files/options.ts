import { z } from '#sdk'
import { defaultScanLimits } from './budget.ts'

const count = z.int().positive()

export const Options = z.strictObject({
  /** The most that `read_file` returns. */
  readChars: count.default(400_000),
  /** The most of one file that is decoded, and so the largest that can be edited. */
  textBytes: count.max(128 * 2 ** 20).default(8 * 2 ** 20),
  /** The most that `glob` and `list_dir` return. */
  listEntries: count.default(1000),
  grepHits: count.max(1000).default(200),
  hitChars: count.default(400),
  scanEntries: count.default(defaultScanLimits.scanEntries),
  scanSeconds: z.number().positive().max(3600).default(defaultScanLimits.scanSeconds),
  /** How open folders are reached. Default: `proc` on Linux, `libc` on macOS. */
  openVia: z.enum(['proc', 'libc']).optional(),
})
export type Options = z.output<typeof Options>
