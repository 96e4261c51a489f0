import { randomBytes } from 'node:crypto'
import { mkdir, realpath } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { mayGoWithout, missingSandbox, type SandboxStatus } from 'labhost/plugins/kernel/contract'
import { CannotRun, type Command, type Supervised, supervise, untilExit, Watchdog } from '#lib/process-tree'
import { HostError, type Notice, type Settings } from '#sdk'
import type { Backend } from './backend.ts'
import type { Ended, FileScope, Sandbox, Script } from './contract.ts'
import { type Detected, detectSandbox } from './detect.ts'
import { kernelEnvironment } from './environment.ts'
import { FileGuard } from './file-guard.ts'
import type { FileLayout } from './layout.ts'
import { baseLayout, layoutBeyondCells } from './layouts.ts'
import type { Gateway } from './network/gateway.ts'
import type { Options } from './options.ts'
import { watchForRunaway } from './process/runaway.ts'
import { SandboxProcesses } from './process/sandbox-processes.ts'
import { Trees } from './trees.ts'

interface Start {
  /** `scratch` is a private folder that goes when the process does. */
  command(scratch: string): Promise<Command>
  /** Each call gives a new one. */
  layout(backend: Backend): FileLayout
  /** Given if the layout has the workspace or the mounts, whose files then have to be guarded. */
  scope?: FileScope
  trustedPython?: string
  /** A gateway is opened for it, and closed when it ends. With no sandbox, each has the machine's network. */
  network: Gateway | 'machine' | 'none'
  onNotice(notice: Notice): void
  onOutput?(text: string): void
}

export interface Started extends Supervised {
  guard: FileGuard | undefined
  /** Set under bubblewrap. */
  processes: SandboxProcesses | undefined
  /** Why the host ended it of its own accord, if it did. */
  fault?: string
}

/** Starts every process that may run what a cell wrote. */
export class LocalSandbox implements Sandbox {
  readonly #settings: Settings
  readonly #options: Options
  readonly #trees: Trees
  #detected?: Promise<Detected>

  constructor(settings: Settings, options: Options) {
    this.#settings = settings
    this.#options = options
    this.#trees = new Trees(settings, options)
  }

  async sandbox(): Promise<SandboxStatus> {
    return (await this.#detect()).status
  }

  /** Null if the code may run without one, and there is none. */
  async backend(isOwnCode = this.#settings.ownCode): Promise<Backend | null> {
    const { backend, status } = await this.#detect()
    if (backend || mayGoWithout(status, isOwnCode)) return backend
    throw new HostError('unavailable', missingSandbox(status, isOwnCode))
  }

  async isOn(): Promise<boolean> {
    return (await this.backend()) !== null
  }

  async run({ argv, scope, program, writable }: Script, signal: AbortSignal): Promise<Ended> {
    const settings = this.#settings
    const env = kernelEnvironment(settings.env, this.#options)
    const { workspace } = scope
    const started = await this.start({
      command: async (scratch) => ({ ...commandOf(await argv(scratch)), cwd: '/', env }),
      layout(backend) {
        if (!program) return layoutBeyondCells(settings, workspace)
        const layout = baseLayout(backend, settings, {
          program,
          env,
          workspace,
          mounts: scope.mounts(),
          canWrite: false,
        })
        return writable ? layout.open(writable, 'write') : layout
      },
      scope: program && scope,
      trustedPython: program?.trustedPython,
      network: 'none',
      onNotice() {},
    })
    return untilExit(started, signal)
  }

  async start(start: Start): Promise<Started> {
    const backend = await this.backend()
    const gateway = typeof start.network === 'string' ? undefined : start.network
    const scratch = await nameScratchFolder()
    const watchdog = new Watchdog({ scratch })
    let started: Started | undefined
    let guard: FileGuard | undefined
    const end = (fault: string): void => void (started && endForFault(started, fault))
    try {
      await mkdir(scratch, { mode: 0o700 })
      await mkdir(join(scratch, 'tmp'))
      const proxy = backend ? await gateway?.open(backend.kind, scratch) : undefined
      let command = await start.command(scratch)
      if (backend) {
        guard = await this.#guardFor(start, backend, end)
        const layout = (guard?.layout ?? start.layout(backend)).open(scratch, 'write')
        command = backend.wrap(
          { ...command, env: { ...command.env, ...proxy?.env } },
          { layout, scratch, network: start.network === 'machine', isHeld: guard?.isDeferred, proxyPort: proxy?.port },
        )
      }
      const process = await supervise(command, { watchdog, onOutput: start.onOutput })
      const processes = backend?.kind === 'bubblewrap' ? new SandboxProcesses(process.pid) : undefined
      const stopWatching = watchForRunaway({ pid: process.pid, sandbox: processes, end }, this.#options)
      const exited = process.exited.finally(() => {
        stopWatching()
        gateway?.close()
        return guard?.close()
      })
      started = { ...process, guard, processes, exited, end: () => process.end().finally(() => exited) }
      await guard?.follow(processes)
      process.proceed()
      return started
    } catch (error) {
      await started?.end()
      gateway?.close()
      await Promise.all([guard?.close(), watchdog.cleanUp()])
      throw error instanceof CannotRun ? new HostError('unavailable', error.message) : error
    }
  }

  close(): Promise<void> {
    return this.#trees.close()
  }

  async #guardFor(start: Start, backend: Backend, onFailure: (fault: string) => void): Promise<FileGuard | undefined> {
    if (!start.scope) return undefined
    return FileGuard.open({
      ...start.scope,
      onNotice: start.onNotice,
      onFailure,
      settings: this.#settings,
      trees: this.#trees,
      maxAtStart: backend.maxRestrictions,
      unguardedLayout: () => start.layout(backend),
      pythons: ['/usr/bin/python3', start.trustedPython ?? []].flat(),
    })
  }

  #detect(): Promise<Detected> {
    this.#detected ??= detectSandbox(this.#settings, this.#options)
    return this.#detected
  }
}

export function commandOf([program = '', ...args]: string[]): Pick<Command, 'program' | 'args'> {
  return { program, args }
}

function endForFault(started: Started, fault: string): void {
  started.fault ??= fault
  // The whole namespace goes with bubblewrap at once, where ending its processes one by one could take minutes.
  if (started.processes) started.kill()
  else void started.end()
}

/** The path of a Unix socket may be only about 100 bytes long. */
async function nameScratchFolder(): Promise<string> {
  const usual = await realpath(tmpdir())
  const parent = Buffer.byteLength(usual) <= 64 ? usual : await realpath('/tmp')
  return join(parent, `labhost-${randomBytes(6).toString('hex')}`)
}
