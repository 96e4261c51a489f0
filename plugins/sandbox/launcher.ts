import { randomBytes } from 'node:crypto'
import { mkdir, realpath } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { HostError, type Notice, type Settings } from '#sdk'
import type { SandboxStatus } from '../kernel/contract.ts'
import type { Options } from '../kernel/options.ts'
import type { AutorunListeners } from './autorun-watch.ts'
import type { Sandbox } from './confinement.ts'
import { type Detected, detectSandbox, mayGoWithout, missingSandbox } from './detect.ts'
import { FileGuard, type GuardContext } from './file-guard.ts'
import type { Gateway } from './network/gateway.ts'
import { watchForRunaway } from './process/runaway.ts'
import { type Command, type Supervised, supervise } from './process/supervised.ts'
import { Watchdog } from './process/watchdog.ts'
import { SandboxProcesses } from './processes.ts'
import { Trees } from './trees.ts'
import type { View } from './view.ts'

export interface Place {
  /** A private folder that goes when the process does. */
  scratch: string
  isSandboxed: boolean
  hasNetwork: boolean
}

export interface Launch {
  command(place: Place): Command | Promise<Command>
  /** Each call gives a new one. */
  view(sandbox: Sandbox): View
  /** Given if the view has the workspace or the mounts, whose files then have to be guarded. */
  guard?: Pick<GuardContext, 'workspace' | 'mounts' | 'denied'> & { trustedPython?: string }
  /** A gateway is opened for it, and closed when it ends. With no sandbox, each has the machine's network. */
  network: Gateway | 'machine' | 'none'
}

export interface Launched extends Supervised {
  guard: FileGuard | undefined
  /** What its caller has yet to hear. */
  notices: Notice[]
  /** Why the host ended it of its own accord, if it did. */
  fault?: string
}

/** Starts every process that may run what a cell wrote, in the sandbox. */
export class Launcher {
  readonly #settings: Settings
  readonly #options: Options
  readonly #trees: Trees
  #detected?: Promise<Detected>

  constructor(settings: Settings, options: Options) {
    this.#settings = settings
    this.#options = options
    this.#trees = new Trees(settings, options)
  }

  async status(): Promise<SandboxStatus> {
    return (await this.#detect()).status
  }

  /** Null if the code may run without one, and there is none. Only a person's own may, unless the operator said so. */
  async sandbox(isOwnCode = this.#settings.ownCode): Promise<Sandbox | null> {
    const { sandbox, status } = await this.#detect()
    if (sandbox || mayGoWithout(status, isOwnCode)) return sandbox
    throw new HostError('unavailable', missingSandbox(status, isOwnCode))
  }

  async start(launch: Launch): Promise<Launched> {
    const sandbox = await this.sandbox()
    const network = launch.network === 'machine'
    const gateway = typeof launch.network === 'string' ? undefined : launch.network
    const scratch = await nameScratchFolder()
    const watchdog = new Watchdog(scratch)
    const notices: Notice[] = []
    let launched: Launched | undefined
    let guard: FileGuard | undefined
    const end = (fault: string): void => void (launched && endForFault(launched, fault, sandbox))
    try {
      await mkdir(scratch, { mode: 0o700 })
      await mkdir(join(scratch, 'tmp'))
      const proxy = sandbox ? await gateway?.open(sandbox.kind, scratch) : undefined
      let command = await launch.command({ scratch, isSandboxed: sandbox !== null, hasNetwork: network || !sandbox })
      if (sandbox) {
        guard = await this.#guardFor(launch, sandbox, { onNotice: (notice) => notices.push(notice), onFailure: end })
        const view = (guard?.view ?? launch.view(sandbox)).open(scratch, 'write')
        const env = { ...command.env, ...proxy?.env }
        command = sandbox.wrap(
          { ...command, env },
          { view, scratch, network, isHeld: guard?.isDeferred, proxyPort: proxy?.port },
        )
      }
      const process = await supervise(command, { watchdog })
      const processes = sandbox?.kind === 'bubblewrap' ? new SandboxProcesses(process.pid) : undefined
      const stopWatching = watchForRunaway({ pid: process.pid, sandbox: processes, end }, this.#options)
      const exited = process.exited.finally(() => {
        stopWatching()
        gateway?.close()
        return guard?.close()
      })
      launched = { ...process, guard, notices, exited, end: () => process.end().finally(() => exited) }
      await guard?.follow(processes)
      process.proceed()
      return launched
    } catch (error) {
      await launched?.end()
      gateway?.close()
      await Promise.all([guard?.close(), watchdog.cleanUp()])
      throw error
    }
  }

  close(): Promise<void> {
    return this.#trees.close()
  }

  async #guardFor(
    { guard, view }: Launch,
    sandbox: Sandbox,
    listeners: AutorunListeners,
  ): Promise<FileGuard | undefined> {
    if (!guard) return undefined
    const settings = this.#settings
    return FileGuard.open({
      ...guard,
      ...listeners,
      settings,
      trees: this.#trees,
      maxAtStart: sandbox.maxRestrictions,
      unguardedView: () => view(sandbox),
      pythons: ['/usr/bin/python3', guard.trustedPython ?? []].flat(),
    })
  }

  #detect(): Promise<Detected> {
    this.#detected ??= detectSandbox(this.#settings, this.#options)
    return this.#detected
  }
}

function endForFault(launched: Launched, fault: string, sandbox: Sandbox | null): void {
  launched.fault ??= fault
  // The whole namespace goes with bubblewrap at once, where ending its processes one by one could take minutes.
  if (sandbox?.kind === 'bubblewrap') launched.kill()
  else void launched.end()
}

/** The path of a Unix socket may be only about 100 bytes long. */
async function nameScratchFolder(): Promise<string> {
  const usual = await realpath(tmpdir())
  const parent = Buffer.byteLength(usual) <= 64 ? usual : await realpath('/tmp')
  return join(parent, `labhost-${randomBytes(6).toString('hex')}`)
}
