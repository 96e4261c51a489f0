import { newId } from '#lib/ids'
import { type Caller, type Frame, HostError, type Notice, type Outcome, type Session } from '#sdk'
import { Bridge, type BridgeConnection } from './bridge.ts'
import { JupyterClient, type Reply } from './jupyter/client.ts'
import { Readiness } from './jupyter/readiness.ts'
import type { Message, Outgoing } from './jupyter/wire.ts'
import type { Language, OwnCode, Question, Runtime } from './language.ts'
import type { Confinement, KernelProcess, Launcher, LaunchRequest } from './launcher.ts'
import type { EarlierKernel } from './machines.ts'
import type { Context } from './needs.ts'
import type { Memento } from './remote-kernels.ts'
import { mayGoWithout, missingSandbox, type SandboxStatus } from './sandbox-status.ts'

export interface KernelContext extends Context {
  /** The id of the language's contribution. */
  languageId: string
  language: Language
  launcher: Launcher
  sandbox(): Promise<SandboxStatus>
}

type Launching = Omit<KernelContext, 'launcher'> & { launcher: Pick<Launcher, 'launch'> }

/** The frame that has taken a kernel. */
export interface Owner {
  caller(): Caller
  onCall(method: string, input: unknown, connection: BridgeConnection): Promise<Outcome>
  onBackground(message: Message): void
  /** The kernel ended without being asked to, after it had started. */
  onDeath(reason: string): void
}

/** Time for a kernel to flush its open files and run its exit handlers. */
const shutdownMs = 3000
const probeMs = 2000
const maxAnswerChars = 16_000_000
const tooEarly: Outcome = {
  error: {
    code: 'unavailable',
    message: 'The kernel has no session yet. Call once it has one, and not while it boots.',
  },
}

/** One generation: a kernel process, its channels and its bridge. Nothing is shared with the next. */
export class Kernel {
  generation = 0
  readonly runtime: Runtime
  readonly bridge: Bridge
  readonly readiness = new Readiness(() => this.client.probe(probeMs))
  /** What a frame should hear once about what its kernels run on. */
  readonly introduction: Notice[]
  /** What the next cell should hear about its start, or about its files. */
  readonly notices: Notice[]
  /** These two are set by `launch`. */
  process!: KernelProcess
  client!: JupyterClient
  /** Set once it has ended. */
  endedBecause: string | undefined
  readonly #context: Launching
  #owner?: Owner
  #onDeath?: Owner['onDeath']
  #remembered?: string

  constructor(context: Launching, runtime: Runtime, token?: string) {
    this.#context = context
    this.runtime = runtime
    this.introduction = [...runtime.introduction]
    this.notices = [...runtime.notices]
    this.bridge = new Bridge(
      context.settings.limits.requestBytes,
      async (...call) => this.#owner?.onCall(...call) ?? tooEarly,
      token,
    )
  }

  get confinement(): Confinement | undefined {
    return this.process.confinement
  }

  /** Does all that needs no session yet. It can run cells once it is attached. */
  async launch(session: Session, frameId: string, signal: AbortSignal): Promise<this> {
    const { launcher, host, options, settings } = this.#context
    const { runtime, bridge } = this
    const frame = host.frame({ session, frameId })
    await this.#checkSandbox(settings.ownCode && frame.depth === 0)
    this.process = await launcher.launch(this.#requestFor(session, frame))
    try {
      this.#connect()
      const code = runtime.bootCode({
        ...this.process.bootSettings,
        token: bridge.token,
        methods: host.methods({ session, frameId, surface: 'cell' }),
        max_request_bytes: settings.limits.requestBytes,
        max_depth: settings.limits.inputDepth,
        max_rich_chars: options.maxRichChars,
      })
      await this.#setUp(code, signal)
    } catch (error) {
      await this.kill('it could not start')
      throw error
    }
    // A link that is down says nothing of the kernel behind it.
    if (!this.process.detachable) this.client.watchHeartbeat(options.heartbeatSeconds, options.heartbeatMisses)
    return this
  }

  async attach(owner: Owner, generation: number, signal: AbortSignal): Promise<void> {
    this.generation = generation
    this.#owner = owner
    await this.#setUp(this.runtime.attachCode ?? '', signal)
    this.adopt(owner, generation)
  }

  /** In place of `launch`, for one that an earlier host started. It says nothing until it is told to replay. */
  async takeUp(session: Session, earlier: EarlierKernel): Promise<this> {
    const frame = this.#context.host.frame({ session, frameId: session.id })
    this.process = await earlier.takeUp(this.#requestFor(session, frame))
    this.#connect()
    return this
  }

  adopt(owner: Owner, generation: number): void {
    this.generation = generation
    this.#owner = owner
    this.#onDeath = owner.onDeath
  }

  /** Leaves with a kernel on a target what a later host would need. */
  remember(cell: Memento['cell']): void {
    const { generation, bridge, runtime, process } = this
    if (!process.detachable || this.endedBecause !== undefined) return
    const fingerprint = runtime.fingerprint()
    const isKnown = this.#remembered === fingerprint
    this.#remembered = fingerprint
    process.detachable.remember({
      generation,
      token: bridge.token,
      cell,
      ...(!isKnown && { runtime: runtime.memento?.() }),
    })
  }

  /** Leaves it running. */
  detach(): void {
    this.#onDeath = undefined
    this.endedBecause ??= 'the host stopped'
    this.process.detachable?.detach()
    this.client.close()
    this.bridge.close()
  }

  /** Puts a question to an idle kernel. */
  async ask(question: Question): Promise<unknown> {
    const marker = newId('answer')
    const { printed } = await this.#runSilently(this.runtime.inspectionCode(question, marker))
    const answer = printed.split('\n').find((line) => line.startsWith(marker))
    return answer && JSON.parse(answer.slice(marker.length))
  }

  /** Gives an idle kernel a comm's message. It returns the code of a cell if the kernel will take it only as that. */
  async offer(message: Outgoing): Promise<string | undefined> {
    let code: string | undefined
    const onMessage = ({ type, content }: Message): void => {
      if (type === 'labhost_comm') code = String(content.code)
    }
    await this.client.request('shell', message, { onMessage, hasNoReply: true })
    return code
  }

  interrupt(): void {
    const bySignal = this.#context.language.interruptMode === 'signal'
    this.client.interrupt(bySignal ? () => this.process.signal('SIGINT') : undefined)
  }

  async kill(reason: string): Promise<void> {
    if (this.endedBecause === undefined) {
      this.endedBecause = reason
      this.#onDeath?.(reason)
    }
    // There is none if its channels could not be connected.
    this.client?.close()
    this.bridge.close()
    await this.process.end()
  }

  /** A busy kernel would not get to a request to shut down, so only an idle one is asked. */
  async stop(reason: string, isIdle: boolean): Promise<void> {
    this.#onDeath = undefined
    if (isIdle) await this.confinement?.beforeEnd()
    if (isIdle && this.endedBecause === undefined) {
      this.endedBecause = reason
      this.client.send('control', { type: 'shutdown_request', content: { restart: false } })
      const tooSlow = setTimeout(() => void this.kill(reason), shutdownMs)
      await this.process.exited
      clearTimeout(tooSlow)
    }
    await this.kill(reason)
  }

  #requestFor(session: Session, frame: Frame): LaunchRequest {
    return {
      session,
      frame,
      program: this.runtime.program,
      argv: (connectionFile) => this.runtime.argv(connectionFile),
      onBridgeConnection: (stream) => this.bridge.accept(stream),
      caller: () => this.#owner?.caller(),
      onNotice: (notice) => this.notices.push(notice),
    }
  }

  #connect(): void {
    this.client = new JupyterClient(this.process.channels, {
      onBackground: (message) => this.#owner?.onBackground(message),
      onLost: (reason) => void this.kill(reason),
    })
    void this.process.exited.then((reason) => this.kill(reason))
  }

  async #checkSandbox(isOwnCode: boolean): Promise<void> {
    const status = await this.#context.sandbox()
    if (status.kind || status.mode === 'off') return
    const message = missingSandbox(status, isOwnCode)
    if (!mayGoWithout(status, isOwnCode)) throw new HostError('unavailable', message)
    this.introduction.push({ kind: 'no_sandbox', message })
  }

  async #setUp(code: OwnCode, signal: AbortSignal): Promise<void> {
    const seconds = this.#context.options.startSeconds
    const tooSlow = setTimeout(() => void this.kill(`it did not answer within ${seconds} s`), seconds * 1000)
    const cancel = (): void => void this.kill('its start was cancelled')
    signal.addEventListener('abort', cancel)
    if (signal.aborted) cancel()
    try {
      await this.client.untilReady()
      const { reply, printed } = await this.#runSilently(code)
      if (reply?.content.status !== 'ok') {
        const cause = this.endedBecause ?? `${reply?.content.ename}: ${reply?.content.evalue}`
        const log = this.process.log().slice(-1000)
        await this.kill('it could not start')
        const { executable } = this.runtime.program
        throw new HostError('unavailable', `The kernel (${executable}) could not start: ${cause}.\n${log}`.trim())
      }
      await this.confinement?.afterWork()
      if (printed.trim()) this.notices.push({ kind: 'kernel_start', message: printed.trim().slice(0, 2000) })
    } finally {
      clearTimeout(tooSlow)
      signal.removeEventListener('abort', cancel)
    }
  }

  async #runSilently(own: OwnCode): Promise<{ reply: Reply; printed: string }> {
    const { code, metadata } = typeof own === 'string' ? { code: own, metadata: {} } : own
    let printed = ''
    const onMessage = ({ type, content }: Message): void => {
      if (type === 'stream' && printed.length < maxAnswerChars) printed += content.text
      if (type === 'labhost_boot') this.runtime.onBoot?.(content)
    }
    const reply = await this.client.execute(code, true, onMessage, { metadata })
    return { reply, printed }
  }
}
