import { messageOf } from '#sdk'
import { Channels } from './channels.ts'
import type { Channel, ConnectionInfo } from './connection-file.ts'
import { type Message, Wire } from './wire.ts'

/** A reply's content, or null if the kernel went away or dropped the request. */
export type Reply = Record<string, unknown> | null

interface Pending {
  onMessage?: (message: Message) => void
  settle: (reply: Reply) => void
  reply?: Reply
  /** Nothing more will come on iopub. */
  idle: boolean
}

interface ClientEvents {
  /** Output that belongs to no open request, such as a background thread's. */
  onStray(message: Message): void
  onLost(reason: string): void
}

/** An interrupt that lands between the kernel's own steps makes it go idle with no reply. */
const droppedReplyMs = 2000

/** Speaks Jupyter's protocol to one kernel process, whatever its language. */
export class JupyterClient {
  readonly #wire: Wire
  readonly #channels: Channels
  readonly #events: ClientEvents
  readonly #pending = new Map<string, Pending>()
  #heartbeat?: NodeJS.Timeout
  #unansweredBeats = 0
  #heardIopub = false
  #interrupted = false
  #closed = false

  constructor(info: ConnectionInfo, events: ClientEvents) {
    this.#wire = new Wire(info.key)
    this.#events = events
    this.#channels = new Channels(
      info,
      (channel, frames) => this.#receive(channel, frames),
      (error) => events.onLost(`the connection to it broke (${messageOf(error)})`),
    )
  }

  /** A subscriber misses whatever is published before it joins, so this asks until iopub is heard. */
  async untilReady(): Promise<void> {
    while (!this.#closed && !this.#heardIopub) await this.#request('shell', 'kernel_info_request', {}, { idle: true })
  }

  /** Resolves once the kernel has both replied and gone idle, so that no output is missed. */
  execute(code: string, silent: boolean, onMessage: (message: Message) => void): Promise<Reply> {
    this.#interrupted = false
    const content = {
      code,
      silent,
      store_history: !silent,
      user_expressions: {},
      allow_stdin: false,
      stop_on_error: false,
    }
    return this.#request('shell', 'execute_request', content, { idle: false, onMessage })
  }

  /** Asks on the control channel, which answers even while a cell runs. */
  async probe(timeoutMs: number): Promise<boolean> {
    return (await this.#request('control', 'kernel_info_request', {}, { idle: true, timeoutMs })) !== null
  }

  interrupt(): void {
    this.#interrupted = true
    void this.#request('control', 'interrupt_request', {}, { idle: true })
  }

  askToShutDown(): void {
    void this.#request('control', 'shutdown_request', { restart: false }, { idle: true })
  }

  /** Counts beats rather than time, so that a host that was paused does not blame the kernel. */
  watchHeartbeat(seconds: number, misses: number): void {
    this.#heartbeat = setInterval(() => {
      if (this.#unansweredBeats++ >= misses) this.#events.onLost('it stopped answering its heartbeat')
      else this.#channels.send('hb', ['', 'ping'])
    }, seconds * 1000)
  }

  close(): void {
    this.#closed = true
    clearInterval(this.#heartbeat)
    this.#channels.close()
    for (const pending of this.#pending.values()) pending.settle(null)
  }

  #request(
    channel: 'shell' | 'control',
    type: string,
    content: object,
    { timeoutMs, ...state }: Pick<Pending, 'idle' | 'onMessage'> & { timeoutMs?: number },
  ): Promise<Reply> {
    if (this.#closed) return Promise.resolve(null)
    const { id, frames } = this.#wire.encode(type, content)
    return new Promise((resolve) => {
      const settle = (reply: Reply): void => {
        clearTimeout(timer)
        this.#pending.delete(id)
        resolve(reply)
      }
      const timer = timeoutMs ? setTimeout(settle, timeoutMs, null) : undefined
      this.#pending.set(id, { ...state, settle })
      this.#channels.send(channel, frames)
    })
  }

  #receive(channel: Channel, frames: Buffer[]): void {
    this.#unansweredBeats = 0
    const message = channel === 'hb' ? null : this.#wire.decode(frames)
    if (!message) return
    const pending = this.#pending.get(message.parentId ?? '')
    if (channel === 'iopub') this.#heardIopub = true

    if (channel !== 'iopub') {
      if (pending) pending.reply = message.content
    } else if (message.type !== 'status') {
      ;(pending?.onMessage ?? this.#events.onStray)(message)
    } else if (pending && message.content.execution_state === 'idle') {
      pending.idle = true
      if (this.#interrupted && !pending.reply) setTimeout(pending.settle, droppedReplyMs, null).unref()
    }
    if (pending?.reply && pending.idle) pending.settle(pending.reply)
  }
}
