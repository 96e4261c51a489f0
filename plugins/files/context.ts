import type { Provenance } from 'labhost/plugins/provenance/contract'
import type { Disk } from './disk/disk.ts'
import type { Options } from './options.ts'
import type { AccessChecker } from './rules/access.ts'

/** What every operation works with: the rules, the way to the files, and the limits. */
export interface Context {
  checker: AccessChecker
  disk: Disk
  options: Options
  provenance: Provenance
}
