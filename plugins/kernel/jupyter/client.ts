import { hash } from 'node:crypto'
import { messageOf } from '#sdk'
import type { Channel, Channels, OpenChannels, SendingChannel } from './channels.ts'
import { type Message, type Outgoing, Wire } from './wire.ts'

/** Null if the kernel went away or dropped the request. */
export type Reply = Message | null

interface RequestOptions {
  /** Gets what the request causes on iopub and stdin. The reply then waits until the kernel is idle, so none is missed. */
  onMessage?(message: Message): void
  timeoutMs?: number
  /** It is of a kind that gets none, and is over when the kernel is idle. */
  hasNoReply?: boolean
}

interface ExecuteOptions {
  msg_id?: string
  store_history?: boolean
  allow_stdin?: boolean
  metadata?: Message['metadata']
}

interface Pending extends RequestOptions {
  settle: (reply: Reply) => void
  reply?: Reply
  /** Nothing more is awaited on iopub. */
  isIdle: boolean
}

interface ClientEvents {
  /** Output that belongs to no open request, such as a background thread's. */
  onBackground(message: Message): void
  onLost(reason: string): void
}

type Subscriber = (message: Message, channel: Channel) => void

/** An interrupt that lands between the kernel's own steps makes it go idle with no reply. */
const droppedReplyMs = 2000

/** Speaks Jupyter's protocol to one kernel process, whatever its language. */
export class JupyterClient {
  readonly #wire: Wire
  readonly #channels: OpenChannels
  readonly #events: ClientEvents
  readonly #pending = new Map<string, Pending>()
  readonly #subscribers = new Set<Subscriber>()
  #heartbeat?: NodeJS.Timeout
  #unansweredBeats = 0
  #heardIopub = false
  #interrupted = false
  #closed = false

  constructor(channels: Channels, events: ClientEvents) {
    // A kernel takes code only under this id, and a later host has to have it too.
    this.#wire = new Wire(channels.key, hash('sha256', channels.key).slice(0, 32))
    this.#events = events
    this.#channels = channels.connect(
      (channel, frames) => this.#receive(channel, frames),
      (error) => events.onLost(`the connection to it broke (${messageOf(error)})`),
    )
  }

  /** Gives it every message as it comes, unmasked and before any request has it, until the returned function runs. */
  subscribe(subscriber: Subscriber): () => void {
    this.#subscribers.add(subscriber)
    return () => void this.#subscribers.delete(subscriber)
  }

  /** For a message that gets no reply, such as `comm_msg` or `input_reply`. Returns its id. */
  send(channel: Exclude<SendingChannel, 'hb'>, message: Outgoing): string {
    const { id, frames } = this.#wire.encode(message)
    this.#channels.send(channel, frames)
    return id
  }

  request(channel: 'shell' | 'control', message: Outgoing, options: RequestOptions = {}): Promise<Reply> {
    return this.#closed ? Promise.resolve(null) : this.#replyTo(this.send(channel, message), options)
  }

  /** For code that an earlier host sent. It is null if the kernel never got it, and so answers a later request first. */
  follow(id: string, onMessage: (message: Message) => void): Promise<Reply> {
    const later = this.request('shell', { type: 'kernel_info_request', content: {} }, { onMessage() {} })
    void later.then(() => this.#pending.get(id)?.settle(null))
    return this.#replyTo(id, { onMessage })
  }

  #replyTo(id: string, { onMessage, timeoutMs, hasNoReply }: RequestOptions): Promise<Reply> {
    return new Promise((resolve) => {
      const settle = (reply: Reply): void => {
        clearTimeout(timer)
        this.#pending.delete(id)
        resolve(reply)
      }
      const timer = timeoutMs ? setTimeout(settle, timeoutMs, null) : undefined
      this.#pending.set(id, { onMessage, hasNoReply, settle, isIdle: !onMessage })
    })
  }

  /** Whatever is published before the host has joined iopub is missed, so this asks until iopub is heard. */
  async untilReady(): Promise<void> {
    while (!this.#closed && !this.#heardIopub) await this.request('shell', { type: 'kernel_info_request', content: {} })
  }

  /** Unless a notebook has sent it, nobody is there to type, so code that asks for input fails at once. */
  execute(
    code: string,
    silent: boolean,
    onMessage: (message: Message) => void,
    options: ExecuteOptions = {},
  ): Promise<Reply> {
    this.#interrupted = false
    const { msg_id, store_history = !silent, allow_stdin = false, metadata } = options
    const content = { code, silent, store_history, user_expressions: {}, allow_stdin, stop_on_error: false }
    // A widget that captures output knows its request by the notebook's own id.
    const header = msg_id ? { msg_id } : {}
    return this.request('shell', { type: 'execute_request', content, header, metadata }, { onMessage })
  }

  /** Asks on the control channel, which answers even while a cell runs. */
  async probe(timeoutMs: number): Promise<boolean> {
    return (await this.request('control', { type: 'kernel_info_request', content: {} }, { timeoutMs })) !== null
  }

  /** `signal` is for a kernel that takes no interrupt as a message. */
  interrupt(signal?: () => void): void {
    this.#interrupted = true
    if (signal) signal()
    else this.send('control', { type: 'interrupt_request', content: {} })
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

  #receive(channel: Channel, frames: Buffer[]): void {
    this.#unansweredBeats = 0
    const message = channel === 'hb' ? null : this.#wire.decode(frames)
    if (!message) return
    for (const subscriber of this.#subscribers) subscriber(message, channel)
    const pending = this.#pending.get(message.parent.msg_id ?? '')
    if (channel === 'iopub') this.#heardIopub = true

    if (channel === 'shell' || channel === 'control') {
      if (pending) pending.reply = message
    } else if (message.type !== 'status') {
      ;(pending?.onMessage ?? this.#events.onBackground)(message)
    } else if (pending && message.content.execution_state === 'idle') {
      pending.isIdle = true
      if (pending.hasNoReply) pending.settle(null)
      if (this.#interrupted && !pending.reply) setTimeout(pending.settle, droppedReplyMs, null).unref()
    }
    if (pending?.reply && pending.isIdle) pending.settle(pending.reply)
  }
}
