import { join } from 'node:path'
import { newId } from '#lib/ids'
import { type Caller, type Frame, HostError, type Notice, type Outcome, type Settings } from '#sdk'
import type { ProjectPython } from '../python/project.ts'
import { type BootSettings, bootCode, inspectionCode, installCode, type Question } from '../python/sources.ts'
import type { FileGuard } from '../sandbox/file-guard.ts'
import type { Launched } from '../sandbox/launcher.ts'
import type { Gateway } from '../sandbox/network/gateway.ts'
import { describeExit } from '../sandbox/process/supervised.ts'
import { Bridge, type Line } from './bridge.ts'
import { JupyterClient, type Reply } from './jupyter/client.ts'
import { type ConnectionInfo, writeConnectionFile } from './jupyter/connection-file.ts'
import type { Message } from './jupyter/wire.ts'
import type { Options } from './options.ts'

interface KernelSpec {
  frame: Frame
  runtime: ProjectPython
  gateway: Gateway
  options: Options
  limits: Settings['limits']
  boot: Pick<BootSettings, 'workspace' | 'methods'>
  extensions: { plugin: string; file: URL }[]
  signal: AbortSignal
}

/** What a kernel gets when a frame takes it. */
interface Attachment {
  generation: number
  signal: AbortSignal
  /** Who a connection that it opens now is from. */
  caller(): Caller
  onCall(method: string, input: unknown, line: Line): Promise<Outcome>
  onStray(message: Message): void
  /** The kernel ended without being asked to, after it had started. */
  onDeath(reason: string): void
}

const kernelFlags = [
  // IPython's history would be a second, unmasked copy of every cell.
  '--HistoryManager.enabled=False',
  // Its way of reading descriptors 1 and 2 hangs when C code holds the GIL, so labhost has its own.
  '--IPKernelApp.capture_fd_output=False',
]

/** Time for Python to flush its open files and run its exit handlers. */
const shutdownMs = 3000
const maxAnswerChars = 16_000_000
const tooEarly: Outcome = {
  error: { code: 'unavailable', message: 'The kernel has no session yet. Call from install(host).' },
}

/** One generation: a kernel process, its sockets and its bridge. Nothing is shared with the next. */
export class Kernel {
  generation = 0
  readonly runtime: ProjectPython
  readonly client: JupyterClient
  readonly bridge: Bridge
  readonly gateway: Gateway
  readonly guard: FileGuard | undefined
  /** What the next cell should hear about its start, or about its files. */
  readonly notices: Notice[]
  /** Set once it has ended. */
  endedBecause: string | undefined
  readonly #process: Launched
  readonly #startSeconds: number
  #attachment?: Attachment
  #onDeath?: Attachment['onDeath']

  /** Does all that needs no session yet. It can run cells once it is attached. */
  static async launch(spec: KernelSpec): Promise<Kernel> {
    let kernel: Kernel | undefined
    const bridge = new Bridge(spec.limits.requestBytes, (...call) =>
      kernel ? kernel.#call(...call) : Promise.resolve(tooEarly),
    )
    try {
      let socket!: string
      let connection!: ConnectionInfo
      const process = await spec.runtime.start(spec.frame, spec.gateway, async ({ scratch, hasNetwork }) => {
        socket = join(scratch, 'host')
        await bridge.listen(socket)
        connection = await writeConnectionFile(scratch, hasNetwork ? spec.options.transport : 'ipc')
        return ['-m', 'ipykernel_launcher', '-f', connection.file, ...kernelFlags]
      })
      kernel = new Kernel(spec, process, bridge, connection)
      await kernel.#boot(spec, socket)
      return kernel
    } catch (error) {
      bridge.close()
      await kernel?.kill('it could not start')
      throw error
    }
  }

  private constructor(spec: KernelSpec, process: Launched, bridge: Bridge, connection: ConnectionInfo) {
    this.#startSeconds = spec.options.startSeconds
    this.runtime = spec.runtime
    this.bridge = bridge
    this.gateway = spec.gateway
    this.#process = process
    this.guard = process.guard
    this.notices = process.notices
    this.client = new JupyterClient(connection, {
      onStray: (message) => this.#attachment?.onStray(message),
      onLost: (reason) => void this.kill(reason),
    })
    void process.exited.then((exit) => this.kill(process.fault ?? describeExit(exit)))
  }

  async attach(attachment: Attachment): Promise<void> {
    this.generation = attachment.generation
    this.#attachment = attachment
    this.gateway.caller = attachment.caller
    await this.#setUp(installCode, attachment.signal)
    this.#onDeath = attachment.onDeath
  }

  /** Puts a question to an idle kernel. */
  async ask(question: Question): Promise<unknown> {
    const marker = newId('answer')
    const { printed } = await this.#runSilently(inspectionCode(question, marker))
    const answer = printed.split('\n').find((line) => line.startsWith(marker))
    return answer && JSON.parse(answer.slice(marker.length))
  }

  /** The end of what was written to its descriptors 1 and 2. */
  log(): string {
    return this.#process.log()
  }

  async kill(reason: string): Promise<void> {
    if (this.endedBecause === undefined) {
      this.endedBecause = reason
      this.#onDeath?.(reason)
    }
    this.client.close()
    this.bridge.close()
    await this.#process.end()
  }

  /** A busy kernel would not get to a request to shut down, so only an idle one is asked. */
  async stop(reason: string, isIdle: boolean): Promise<void> {
    this.#onDeath = undefined
    if (isIdle) await this.guard?.beforeEnd()
    if (isIdle && this.endedBecause === undefined) {
      this.endedBecause = reason
      this.client.askToShutDown()
      const impatience = setTimeout(() => void this.kill(reason), shutdownMs)
      await this.#process.exited
      clearTimeout(impatience)
    }
    await this.kill(reason)
  }

  #call(method: string, input: unknown, line: Line): Promise<Outcome> {
    return this.#attachment?.onCall(method, input, line) ?? Promise.resolve(tooEarly)
  }

  async #boot({ options, limits, boot, extensions, signal }: KernelSpec, socket: string): Promise<void> {
    const limitSettings = {
      max_request_bytes: limits.requestBytes,
      max_depth: limits.inputDepth,
      max_rich_chars: options.maxRichChars,
    }
    const links = { socket, token: this.bridge.token, network: this.gateway.handover }
    const refusals = await this.runtime.refusals()
    await this.#setUp(bootCode({ ...boot, ...limitSettings, ...links, refusals }, extensions), signal)
    this.client.watchHeartbeat(options.heartbeatSeconds, options.heartbeatMisses)
  }

  async #setUp(code: string, signal: AbortSignal): Promise<void> {
    const seconds = this.#startSeconds
    const tooSlow = setTimeout(() => void this.kill(`it did not answer within ${seconds} s`), seconds * 1000)
    const cancel = (): void => void this.kill('its start was cancelled')
    signal.addEventListener('abort', cancel)
    if (signal.aborted) cancel()
    try {
      await this.client.untilReady()
      const { reply, printed } = await this.#runSilently(code)
      if (reply?.status !== 'ok') {
        const cause = this.endedBecause ?? `${reply?.ename}: ${reply?.evalue}`
        const log = this.#process.log().slice(-1000)
        await this.kill('it could not start')
        throw new HostError(
          'unavailable',
          `The kernel (${this.runtime.interpreter.executable}) could not start: ${cause}.\n${log}`.trim(),
        )
      }
      await this.guard?.afterWork()
      if (printed.trim()) this.notices.push({ kind: 'kernel_start', message: printed.trim().slice(0, 2000) })
    } finally {
      clearTimeout(tooSlow)
      signal.removeEventListener('abort', cancel)
    }
  }

  async #runSilently(code: string): Promise<{ reply: Reply; printed: string }> {
    let printed = ''
    const reply = await this.client.execute(code, true, ({ type, content }) => {
      if (type === 'stream' && printed.length < maxAnswerChars) printed += content.text
    })
    return { reply, printed }
  }
}
