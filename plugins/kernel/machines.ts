import type { FileHandle } from 'node:fs/promises'
import { type Call, type Caller, defineService, type HostAccess, HostError, optional, type Session } from '#sdk'
import type { Program } from './language.ts'
import type { KernelProcess, Launcher, LaunchRequest } from './launcher.ts'

/** The launcher of sessions that have a target. */
export interface Machines {
  /** Resolves when the session has somewhere to run. It asks for that as `caller`, if it has to. */
  acquire(caller: Caller, onProgress: (line: string) => void): Promise<Machine>
  /** Gives up a place that is still waiting in a queue. */
  stopWaiting(session: Session): Promise<void>
  /** What an earlier host has left of the session's kernel, if anything. */
  earlierKernel(session: Session, signal: AbortSignal): Promise<EarlierKernel | { endedBecause: string } | undefined>
  /** It throws unless the session has been given one, and still has it. */
  machineOf(session: Session): Machine
}

export interface Machine extends Pick<Launcher, 'launch' | 'sandbox'> {
  /** The operator's word on the sandbox, for this machine. */
  readonly mode: 'auto' | 'required' | 'off'
  /** The Python that labhost itself runs on there. */
  readonly python: string
  /** The interpreter that the operator has chosen for its kernels. */
  readonly chosenPython: string | undefined
  /** For the project's packages. No kernel has all of it. */
  readonly projectFolder: string
  /** Runs a Python's command line as a package manager. Only `writable` can be changed. */
  install(
    who: Pick<Call, 'session' | 'frame' | 'caller' | 'actionId' | 'notice' | 'signal'>,
    step: { argv: string[]; readable: readonly string[]; writable: string[]; onOutput?(text: string): void },
  ): Promise<{ ok: boolean; log: string }>
  /** The folders of metadata in a virtual environment. One of a package that is from no index ends in a slash. */
  packagesIn(folder: string): Promise<string[]>
  /** Has `work` replace a small file, and returns what it then holds. */
  exchange(path: string, content: string, work: () => Promise<void>): Promise<string>
}

export interface RemoteProgram extends Program {
  /** Hears `packagesIn` of its package folder, when a cell has changed that. */
  onPackages?(installed: string[]): void
}

export interface EarlierKernel {
  memento: Record<string, unknown>
  takeUp(request: Omit<LaunchRequest, 'argv'>): Promise<KernelProcess>
}

/** What a process has that outlasts its host. */
export interface Detachable {
  /** Adds to what a later host is given. All that the kernel has said so far has been stored. */
  remember(memento: object): void
  /** For one that was taken up: sends all that it has said since the last `remember`, and its waiting calls. */
  replay(): void
  /** Leaves it running. */
  detach(): void
  /** Opens a plain file in its private folder. */
  openOwnFile(name: string): Promise<{ handle: FileHandle; size: number }>
  /** Copies a file of the session's handout folder to it, and returns the path there. */
  handOut(file: string): Promise<string>
}

export const machines = defineService<Machines>('remote-kernel.machines')

export function withMachines<Result>(host: HostAccess, work: (service: Machines) => Promise<Result>): Promise<Result> {
  return host.withService(optional(machines), (service) => {
    if (service) return work(service)
    throw new HostError('unavailable', 'A session with a target needs the plugin remote-compute. Add it to "plugins".')
  })
}
