import { completion } from 'labhost/plugins/completion/contract'
import { artifactStore } from 'labhost/plugins/data/contract'
import { environments, type Lock, type Plan } from 'labhost/plugins/environments/contract'
import { workspaceFiles } from 'labhost/plugins/files/contract'
import { kernels } from 'labhost/plugins/kernel/contract'
import { provenance } from 'labhost/plugins/provenance/contract'
import { pythonKernels } from 'labhost/plugins/python/contract'
import { optional, type PluginContext } from '#sdk'
import type { Crate } from './crate.ts'
import type { MountedData } from './mounts.ts'
import type { Playback } from './playback.ts'
import type { Renaming } from './renaming.ts'
import type { CellReport } from './report.ts'

export interface ReplayPlan {
  crate: Crate
  playback: Playback
  folders: Renaming
  data: MountedData
  /** For each cell. */
  timeout?: number
  /** Resolves if the cells may run with no sandbox. */
  withoutSandbox(reason: string): Promise<void>
  /** Builds the lock's environment, from the crate's own packages if it has a plan. False if the user will not have it. */
  install(lock: Lock, plan: Plan | undefined): Promise<boolean>
  /** Hears of each thing that this machine lacks, before the cells that need it run. */
  onMissing?(line: string): void
  onCell?(cell: CellReport, count: number): void
}

export const needs = {
  kernels,
  pythonKernels,
  environments,
  provenance,
  files: workspaceFiles,
  artifacts: artifactStore,
  completion: optional(completion),
}
export type Needs = PluginContext<unknown, typeof needs>['needs']
