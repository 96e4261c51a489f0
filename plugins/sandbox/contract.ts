import { hash } from 'node:crypto'
import type { Socket } from 'node:net'
import { join } from 'node:path'
import type { DeniedTargets } from 'labhost/plugins/files/contract'
import type { Launcher, LaunchRequest, Output, Program } from 'labhost/plugins/kernel/contract'
import {
  type Call,
  defineService,
  type Environment,
  type HostAccess,
  type Mount,
  type Session,
  type Settings,
} from '#sdk'
import type { Handover } from './network/listeners.ts'
import type { Options } from './options.ts'
import type { Refusal } from './refusals.ts'

export { checkoutAround, smallFile } from './checkout.ts'
export { handoverSource } from './network/handover.ts'
export {
  type PackageSources,
  packageSources,
  packageVariable,
  packageVariables,
  withoutLogin,
} from './network/package-sources.ts'
export { kernelReach } from './network/reach.ts'
export { Options as SandboxOptions } from './options.ts'
export { environmentBeyondCells, isTooMuch, isWithinCellsReach } from './trust.ts'

/** What the local launcher adds to a kernel's boot settings. */
export interface SandboxBootSettings {
  /** A process in a network namespace has no way out until it has handed over these listeners. */
  network: Handover | null
  refusals: Refusal[]
  is_sandboxed: boolean
}

export interface SandboxedProgram extends Program {
  /** A Python that no cell could have changed. Where the system has none, it changes a running sandbox's mounts. */
  readonly trustedPython?: string
}

/** The user's files that a process is given, and the rules on them. */
export interface FileScope {
  workspace: string | null
  mounts(): readonly Mount[]
  denied(): DeniedTargets
}

/** A short run with no network, which can change only `writable`. */
export interface Script {
  /** `scratch` is a private folder that goes when the process does. */
  argv(scratch: string): string[] | Promise<string[]>
  scope: FileScope
  /** Without one, it sees the whole machine less all that a cell could have written, so it can be believed. */
  program?: SandboxedProgram
  writable?: string
}

export interface Ended {
  ok: boolean
  /** The end of what it printed. */
  log: string
}

export interface Sandbox {
  /** False if code runs without one. It throws if there is none, and code may not. */
  isOn(): Promise<boolean>
  run(script: Script, signal: AbortSignal): Promise<Ended>
}

/** Whose work an install is. A `Call` is one. */
export type Installing = Pick<Call, 'session' | 'frame' | 'caller' | 'actionId' | 'notice' | 'signal'>

/** A step in making what several projects share. So it has no home folder, nor any setting, that a cell could change. */
export interface BuildStep {
  /** A Python's command line. */
  argv: string[]
  readable: readonly string[]
  writable: readonly string[]
  /** It can read the workspace and the mounts, too. */
  readsProject: boolean
  isOnline: boolean
  onOutput(text: string): void
}

export interface Installer {
  /** Runs a Python's package manager as the caller's kernel would run, but able to write its package folder. */
  install(who: Installing, program: SandboxedProgram, argv: string[]): Promise<Ended>
  build(who: Installing, step: BuildStep): Promise<Ended>
}

/** What a process on another machine needs of this one. In its variables, {scratch} and {proxy_port} are filled in there. */
export interface RemoteAccess {
  env: Environment
  /** The pattern of the variables that it takes from its login. */
  inherits: string
  certificates: string | null
  /** What its sandbox is made with. */
  files: { system: string[]; etc: string; remount_source: string }
  handover: Handover | null
  withNetwork(argv: string[]): string[]
  /** Takes a connection that it has made to the proxy. */
  accept(client: Socket): void
  afterCell(outputs: readonly Output[]): void
  onInterrupt(): void
  close(): void
}

export interface RemoteSandbox {
  /** `login`, as `user:password`, is for a process that has no sandbox there. */
  forRemote(who: Installing | Pick<LaunchRequest, 'session' | 'frame' | 'caller'>, login?: string): RemoteAccess
}

export const sandbox = defineService<Sandbox & Installer & Launcher & RemoteSandbox>('sandbox.sandbox')

/** For a plugin's `diagnose`, which gets no services. */
export async function openSandbox(settings: Settings, options: Options): Promise<Sandbox & { close(): Promise<void> }> {
  return new (await import('./sandbox.ts')).LocalSandbox(settings, options)
}

export function fileScopeOf(host: HostAccess, session: Session): FileScope {
  return {
    workspace: session.workspace,
    mounts: () => host.mounts(session),
    // A cell's own code that opens a file stands for these two methods.
    denied: () => ({
      read: host.deniedTargets(session, 'read_file'),
      write: host.deniedTargets(session, 'write_file'),
    }),
  }
}

/** Where a project keeps its home folder and packages, and where this session's user does. */
export function projectFolders(session: Session, { dataDir, team }: Settings): { shared: string; own: string } {
  const short = (text: string): string => hash('sha256', text).slice(0, 12)
  const shared = join(dataDir, 'projects', short(session.project))
  // What one member left in a shared one would run in another's session.
  return { shared, own: team ? join(shared, 'members', short(session.user)) : shared }
}
