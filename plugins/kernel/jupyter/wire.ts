import { createHmac, randomUUID, timingSafeEqual } from 'node:crypto'
import { z } from '#sdk'

export interface Message {
  type: string
  /** The id of the request that caused it. */
  parentId: string | undefined
  content: Record<string, unknown>
}

const delimiter = Buffer.from('<IDS|MSG>')

const Parts = z.tuple([
  z.object({ msg_type: z.string() }),
  z.object({ msg_id: z.string().optional() }),
  z.unknown(),
  z.record(z.string(), z.unknown()),
])

/** Jupyter's signed wire format. Each kernel has a key of its own. */
export class Wire {
  readonly #key: string
  readonly #session = randomUUID()

  constructor(key: string) {
    this.#key = key
  }

  encode(type: string, content: object): { id: string; frames: (Buffer | string)[] } {
    const id = randomUUID()
    const header = {
      msg_id: id,
      msg_type: type,
      session: this.#session,
      username: 'labhost',
      date: new Date(),
      version: '5.3',
    }
    const parts = [JSON.stringify(header), '{}', '{}', JSON.stringify(content)]
    return { id, frames: [delimiter, this.#sign(parts), ...parts] }
  }

  /** Returns null for anything that is malformed, or that this kernel did not sign. */
  decode(frames: Buffer[]): Message | null {
    const start = frames.findIndex((frame) => frame.equals(delimiter))
    const [signature, ...parts] = frames.slice(start + 1, start + 6)
    if (start < 0 || !signature) return null
    const expected = Buffer.from(this.#sign(parts))
    if (signature.length !== expected.length || !timingSafeEqual(signature, expected)) return null
    try {
      const [header, parent, , content] = Parts.parse(parts.map((part) => JSON.parse(part.toString())))
      return { type: header.msg_type, parentId: parent.msg_id, content }
    } catch {
      return null
    }
  }

  #sign(parts: (Buffer | string)[]): string {
    const hmac = createHmac('sha256', this.#key)
    for (const part of parts) hmac.update(part)
    return hmac.digest('hex')
  }
}
