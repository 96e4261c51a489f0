import type { Installing } from 'labhost/plugins/sandbox/contract'
import type { Chunks } from '#lib/hash'
import { type Call, defineService, type PluginContext, type Session } from '#sdk'
import type { CondaPackage, Lock, PackageFile, Plan, Spec } from './lock.ts'

export { buildEnvironment, builtPython, pipInstall } from './bootstrap.ts'
export { CondaRecord, canonicalName, condaPackagesIn, packageNamedBy, pythonPackagesIn } from './installed.ts'
export {
  channelOf,
  filenameOf,
  filesOf,
  Lock,
  minorOf,
  type PackageFile,
  Plan,
  PythonPackage,
  platform,
  RLock,
  withLeaves,
} from './lock.ts'
export { lockFiles } from './lock-files.ts'
export { projectFileIn, requirement } from './methods.ts'

/** A conda environment. */
export interface Prefix {
  path: string
  packages: CondaPackage[]
}

/** One that is built, and that stays for as long as this process uses it. */
export interface Environment {
  python: string
  /** To be activated, in this order. */
  prefixes: Prefix[]
  wheels: PackageFile[]
  variables: Record<string, string>
  /** Arguments for pip, of packages that belong in the project's own overlay. */
  local: string[]
  spec?: Spec
}

export interface Planned {
  plan: Plan
  /** What the lock has, and the plan lacks. */
  gaps: string[]
}

/** Whose work a build is, and who hears how it is going. */
export interface Building {
  who: Installing
  onProgress(line: string): void
}

export function buildingFor({ host, log }: Pick<PluginContext, 'host' | 'log'>, call: Call): Building {
  function onProgress(message: string): void {
    log(message)
    host.emit(call.session, 'kernel_setup', { message })
  }
  return { who: call, onProgress }
}

export interface Environments {
  /** Holds all that the session's kernels may need to read. */
  folder(session: Session): string
  open(building: Building, name: string): Promise<Environment>
  /** For an absolute path that an operator gave. It is solved again when the file changes. */
  openFile(building: Building, path: string): Promise<Environment>
  /** The conda packages that the project has added to an interpreter. */
  added(building: Building, executable: string): Promise<Prefix | undefined>
  add(
    building: Building,
    interpreter: { executable: string; version: string; environment?: Environment },
    wanted: { specs: string[]; channels: string[] },
  ): Promise<Prefix>
  /** Fetches all that the lock needs on a machine with no network, and says where each file is. */
  pack(building: Building, lock: Lock): Promise<Planned & { pathOf(file: PackageFile): string }>
  /** Undefined if it is not built yet, and may not be. With `packed`, nothing is fetched. */
  rebuild(
    building: Building,
    lock: Lock,
    how: { mayBuild: boolean; packed?: { plan: Plan; open(file: PackageFile): Chunks } },
  ): Promise<{ environment: Environment; gaps: string[] } | undefined>
}

export const environments = defineService<Environments>('environments.environments')
