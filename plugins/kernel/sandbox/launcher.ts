import { randomBytes } from 'node:crypto'
import { mkdir, realpath } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { HostError, type Settings } from 'labhost'
import type { SandboxStatus } from '../contract.ts'
import type { Gateway } from '../network/gateway.ts'
import type { Options } from '../options.ts'
import { type Command, type Supervised, supervise } from '../process/supervised.ts'
import { Watchdog } from '../process/watchdog.ts'
import type { Sandbox } from './confinement.ts'
import { type Detected, detectSandbox, missingSandbox } from './detect.ts'
import type { View } from './view.ts'

export interface Place {
  /** A private folder that goes when the process does. */
  scratch: string
  isSandboxed: boolean
  hasNetwork: boolean
}

export interface Launch {
  command(place: Place): Command | Promise<Command>
  view(sandbox: Sandbox): View | Promise<View>
  /** A gateway is opened for it, and closed when it ends. With no sandbox, each has the machine's network. */
  network: Gateway | 'machine' | 'none'
}

/** Starts every process that may run what a cell wrote, in the sandbox if there is one. */
export class Launcher {
  readonly #settings: Settings
  readonly #options: Options
  #detected?: Promise<Detected>

  constructor(settings: Settings, options: Options) {
    this.#settings = settings
    this.#options = options
  }

  async status(): Promise<SandboxStatus> {
    return (await this.#detect()).status
  }

  /** Throws if one is required, and there is none. */
  async sandbox(): Promise<Sandbox | null> {
    const { sandbox, status } = await this.#detect()
    if (!sandbox && status.mode === 'required') throw new HostError('unavailable', missingSandbox(status) ?? '')
    return sandbox
  }

  async start(launch: Launch): Promise<Supervised> {
    const sandbox = await this.sandbox()
    const network = launch.network === 'machine'
    const gateway = typeof launch.network === 'string' ? undefined : launch.network
    const scratch = await nameScratchFolder()
    const watchdog = new Watchdog(scratch)
    try {
      await mkdir(scratch, { mode: 0o700 })
      await mkdir(join(scratch, 'tmp'))
      const proxy = sandbox ? await gateway?.open(sandbox.kind, scratch) : undefined
      let command = await launch.command({ scratch, isSandboxed: sandbox !== null, hasNetwork: network || !sandbox })
      if (sandbox) {
        const env = { ...command.env, ...proxy?.env }
        const view = (await launch.view(sandbox)).open(scratch, 'write')
        command = sandbox.wrap({ ...command, env }, { view, scratch, network, proxyPort: proxy?.port })
      }
      const process = await supervise(command, { watchdog })
      void process.exited.then(() => gateway?.close())
      return process
    } catch (error) {
      gateway?.close()
      await watchdog.cleanUp()
      throw error
    }
  }

  #detect(): Promise<Detected> {
    this.#detected ??= detectSandbox(this.#settings, this.#options)
    return this.#detected
  }
}

/** The path of a Unix socket may be only about 100 bytes long. */
async function nameScratchFolder(): Promise<string> {
  const usual = await realpath(tmpdir())
  const parent = Buffer.byteLength(usual) <= 64 ? usual : await realpath('/tmp')
  return join(parent, `labhost-${randomBytes(6).toString('hex')}`)
}
