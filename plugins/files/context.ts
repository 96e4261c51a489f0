import type { Disk } from './disk/disk.ts'
import type { Options } from './options.ts'
import type { AccessChecker } from './rules/access.ts'
import type { WriteLog } from './write-log.ts'

/** What every operation works with: the rules, the way to the files, and the limits. */
export interface Context {
  checker: AccessChecker
  disk: Disk
  options: Options
  writeLog: WriteLog
}
