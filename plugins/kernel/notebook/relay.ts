import { LRUCache } from 'lru-cache'
import type { Listener } from '#sdk'
import type { Cell, CellContext } from '../cell.ts'
import type { Message, MessageBody } from '../jupyter/wire.ts'
import { Masking } from '../outputs/masking.ts'
import type { LiveMessage } from './messages.ts'
import { Pieces } from './pieces.ts'

interface Request {
  listener: Listener
  masking: Masking
  pieces: Pieces
  /** The comm messages that it causes are answers, which no other notebook has asked for. */
  isPrivate: boolean
}

const outputs = new Set([
  'execute_input',
  'stream',
  'display_data',
  'update_display_data',
  'execute_result',
  'error',
  'clear_output',
])

/** Passes a kernel's messages to the notebooks that are listening. Each sees its own output, and all widgets. */
export class Relay {
  readonly #context: CellContext
  /** A thread may print under its cell long after that has ended. */
  readonly #requests = new LRUCache<string, Request>({ max: 2000 })

  constructor(context: CellContext) {
    this.#context = context
  }

  /** The caller's own, if it is listening. A child agent's kernel is shown to none. */
  listenerOf(clientId: string | undefined): Listener | undefined {
    return this.#listeners().find((listener) => listener.clientId === clientId)
  }

  follow(id: string, listener: Listener, isPrivate: boolean): void {
    const { secrets, session } = this.#context
    const masking = new Masking(secrets, session, (message) => this.tell(id, { kind: 'iopub', ...message }))
    this.#requests.set(id, { listener, masking, pieces: new Pieces(), isPrivate })
  }

  followCell(cell: Cell): void {
    const { request, caller } = cell.submission
    const listener = request && this.listenerOf(caller.clientId)
    if (!request || !listener) return
    const end = (): void => this.end(request.msg_id, cell.reply)
    this.follow(request.msg_id, listener, false)
    this.tell(request.msg_id, { kind: 'accepted', cell_id: cell.id })
    cell.ended.then(end, end)
  }

  tell(request: string, message: LiveMessage): void {
    const { listener } = this.#requests.get(request) ?? {}
    if (listener && !listener.left.aborted) listener.send({ ...message, request })
  }

  end(request: string, reply?: Record<string, unknown>): void {
    const { secrets, session } = this.#context
    this.#requests.get(request)?.masking.flush()
    this.tell(request, { kind: 'ended', reply: secrets.mask(session, reply) })
  }

  /** For all that comes on iopub. */
  receive(message: Message): void {
    const { type, parent } = message
    const request = this.#requests.get(parent.msg_id ?? '')
    if (type.startsWith('comm_')) this.#passComm(message, request)
    else if (type === 'labhost_piece') request?.pieces.add(message.content)
    else if (request && outputs.has(type)) this.#passOutput(request.pieces.restore(message), request)
  }

  #passComm({ type, content, metadata, buffers, parent }: Message, request: Request | undefined): void {
    const { secrets, session } = this.#context
    const listeners = request?.isPrivate ? [request.listener] : this.#listeners()
    if (listeners.length === 0) return
    const message = {
      kind: 'iopub',
      type,
      ...secrets.mask(session, { content, metadata }),
      buffers: buffers.map((buffer) => Buffer.from(buffer).toString('base64')),
    } satisfies LiveMessage
    for (const listener of listeners)
      listener.send(listener === request?.listener ? { ...message, request: parent.msg_id } : message)
  }

  /** A notebook draws widgets itself, and so is spared the text by which an agent follows them. */
  #passOutput({ type, content }: MessageBody, { masking }: Request): void {
    const { display_id } = (content.transient ?? {}) as { display_id?: unknown }
    if (!String(display_id).startsWith('labhost-widget-')) masking.add({ type, content })
    else if (type === 'display_data') masking.add({ type, content: { ...content, transient: {} } })
  }

  #listeners(): Listener[] {
    const { host, session, frame } = this.#context
    return frame.frame_id === session.id ? host.listeners(session) : []
  }
}
