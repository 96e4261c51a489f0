import type { Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { type Caller, defineExtensionPoint, type Frame, type Notice, type Service, type Session } from '#sdk'
import type { Channels } from './jupyter/channels.ts'
import type { BootSettings, Program } from './language.ts'
import type { Detachable } from './machines.ts'
import type { Output } from './outputs/output.ts'
import type { SandboxStatus } from './sandbox-status.ts'

/** Each contribution names a service of its own plugin, which must not have `kernels` among its `needs`. */
export const launchers = defineExtensionPoint<Service<Launcher>>('kernel.launchers')

/** Starts kernels on some machine, whatever their language. */
export interface Launcher {
  launch(request: LaunchRequest): Promise<KernelProcess>
  /** Changes whenever a process started now would get other folders. */
  fingerprint(request: Pick<LaunchRequest, 'session' | 'frame' | 'program'>): Promise<string>
  /** If it has none, it is asked for a kernel only where the setting `sandbox` allows that. */
  sandbox(): Promise<Omit<SandboxStatus, 'mode'>>
  /** Why its kernels may not be given this real path. It completes a sentence that begins with the path. */
  whyNotMountable(path: string, writable: boolean): string | undefined
}

export interface LaunchRequest {
  /** It may be one that has yet to open. */
  session: Session
  frame: Frame
  program: Program
  argv(connectionFile: string): string[]
  /** Takes each connection that the kernel makes to its `bootSettings.socket`. */
  onBridgeConnection(stream: Duplex): void
  /** Who is behind what the kernel does now. Nobody is, until its session has taken it. */
  caller(): Caller | undefined
  /** For what its next cell should hear. */
  onNotice(notice: Notice): void
}

export interface KernelProcess {
  readonly channels: Channels
  /** Paths are as the kernel sees them. The local launcher adds keys that the sandbox's contract names. */
  readonly bootSettings: Pick<BootSettings, 'socket' | 'workspace'>
  /** Resolves when it and all that it started are gone, with the reason, as in "it exited with status 1". */
  readonly exited: Promise<string>
  /** A private folder of the kernel's, if the host can read it. */
  readonly scratch?: string
  /** Absent if it runs with no sandbox. */
  readonly confinement?: Confinement
  /** Set if it is on another machine. */
  readonly detachable?: Detachable
  /** The end of what it wrote to its descriptors 1 and 2. */
  log(): string
  /** Goes to the kernel and its subprocesses. */
  signal(name: NodeJS.Signals): void
  /** Kills it and all that it started, and resolves when they are gone. */
  end(): Promise<void>
}

/** What a sandbox has to be told while its kernel runs. */
export interface Confinement {
  /** Takes away what has to be hidden by now. If that cannot be done, it returns why the kernel has to be replaced. */
  beforeWork(): Promise<string | undefined>
  afterWork(): Promise<void>
  /** Says where the sandbox is why a cell failed. */
  afterCell(outputs: readonly Output[]): Notice[]
  onInterrupt(): void
  /** An idle kernel is about to be asked to shut down. */
  beforeEnd(): Promise<void>
  /** Adds the mounts that have been granted since it started. If that cannot be done, it returns why. */
  followMounts(): Promise<string | undefined>
  /** A connection to a port on the kernel's own loopback, if it has a server there. */
  connectToServer(port: number): Promise<Socket | undefined>
}
