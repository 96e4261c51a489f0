import { createHmac, randomUUID, timingSafeEqual } from 'node:crypto'
import { z } from '#sdk'

export type Frames = (Uint8Array | string)[]

const Dictionary = z.record(z.string(), z.unknown())
const Parts = z.tuple([
  z.looseObject({ msg_type: z.string() }),
  z.looseObject({ msg_id: z.string().optional() }),
  Dictionary.catch({}),
  Dictionary,
])

/** What a message says, which is all that outputs are made from. */
export interface MessageBody {
  type: string
  content: Record<string, unknown>
}

export interface Message extends MessageBody {
  /** The frames that route it. On iopub, its topic. */
  identities: Uint8Array[]
  header: Record<string, unknown>
  /** The header of the message that caused it. */
  parent: { msg_id?: string } & Record<string, unknown>
  metadata: Record<string, unknown>
  buffers: Uint8Array[]
}

/** A `header` adds to the one that is made for it. */
export type Outgoing = MessageBody & Partial<Message>

const delimiter = Buffer.from('<IDS|MSG>')

/** Jupyter's signed wire format. Each kernel has a key of its own. */
export class Wire {
  readonly #key: string
  readonly #session: string

  constructor(key: string, session: string = randomUUID()) {
    this.#session = session
    this.#key = key
  }

  encode(message: Outgoing): { id: string; frames: Frames } {
    const { type, content, identities = [], parent = {}, metadata = {}, buffers = [] } = message
    const own = { msg_id: randomUUID(), session: this.#session, username: 'labhost', date: new Date(), version: '5.3' }
    const header = { ...own, ...message.header, msg_type: type }
    const parts = [header, parent, metadata, content].map((part) => JSON.stringify(part))
    return { id: header.msg_id, frames: [...identities, delimiter, this.#sign(parts), ...parts, ...buffers] }
  }

  /** Returns null for anything that is malformed, or that this kernel did not sign. */
  decode(frames: Buffer[]): Message | null {
    const start = frames.findIndex((frame) => frame.equals(delimiter))
    const [signature, ...parts] = frames.slice(start + 1, start + 6)
    if (start < 0 || !signature) return null
    const expected = Buffer.from(this.#sign(parts))
    if (signature.length !== expected.length || !timingSafeEqual(signature, expected)) return null
    try {
      const [header, parent, metadata, content] = Parts.parse(parts.map((part) => JSON.parse(part.toString())))
      const [identities, buffers] = [frames.slice(0, start), frames.slice(start + 6)]
      return { type: header.msg_type, identities, header, parent, metadata, content, buffers }
    } catch {
      return null
    }
  }

  #sign(parts: Frames): string {
    const hmac = createHmac('sha256', this.#key)
    for (const part of parts) hmac.update(part)
    return hmac.digest('hex')
  }
}
