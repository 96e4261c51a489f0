import type { Disk } from './disk/disk.ts'
import type { Options } from './options.ts'
import type { Gate } from './rules/gate.ts'
import type { WriteLog } from './write-log.ts'

/** What every operation works with: the rules, the way to the files, and the limits. */
export interface Context {
  gate: Gate
  disk: Disk
  options: Options
  writeLog: WriteLog
}
