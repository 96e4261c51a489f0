// Messages to and from labhost's agent on a target, each once and in order, over connections that come and go.
// A message is two lengths, a JSON head and a body. See `link.py` for the other end.

import type { Writable } from 'node:stream'
import type { Reader } from 'labhost/plugins/remote-compute/contract'
import { newId } from '#lib/ids'
import { GiB, MiB } from '#lib/quantities'
import { HostError, z } from '#sdk'

/** The target's account may be in other hands, so nothing that it says is taken on trust. */
const Head = z.looseObject({
  ack: z.int().optional(),
  id: z.int().optional(),
  error: z
    .object({
      code: z.enum(['failed', 'denied', 'conflict', 'invalid_input', 'unavailable']),
      message: z.string(),
      errno: z.string().nullish(),
    })
    .optional(),
})

export interface Message {
  head: z.output<typeof Head>
  body: Buffer
}

const acknowledgeMs = 200
/** So that the agent can tell a host that is quiet from one that has gone. */
const pingMs = 15_000
const nothing = Buffer.alloc(0)

export async function readMessage(reader: Pick<Reader, 'take'>): Promise<Message> {
  async function take(count: number): Promise<Buffer> {
    const parts: Buffer[] = []
    for await (const part of reader.take(count)) parts.push(part)
    return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts)
  }
  const lengths = await take(8)
  const [headSize, bodySize] = [lengths.readUInt32BE(0), lengths.readUInt32BE(4)]
  if (headSize > 256 * MiB || bodySize > GiB) throw new HostError('failed', 'The target sent what is no message.')
  return { head: Head.parse(JSON.parse(String(await take(headSize)))), body: await take(bodySize) }
}

function encode(head: object, body: Uint8Array = nothing): Buffer {
  const [lengths, text] = [Buffer.alloc(8), Buffer.from(JSON.stringify(head))]
  lengths.writeUInt32BE(text.length, 0)
  lengths.writeUInt32BE(body.length, 4)
  return Buffer.concat([lengths, text, body])
}

export class Link {
  onEvent: (message: Message) => void = () => {}
  readonly #host = newId('host')
  readonly #outbox: Buffer[] = []
  readonly #waiting = new Map<number, { resolve(message: Message): void; reject(error: unknown): void }>()
  #output: Writable | undefined
  #acknowledged = 0
  #received = 0
  #lastId = 0
  #owedBytes = 0
  #acknowledging: NodeJS.Timeout | undefined
  #closedBy: unknown
  #holders = 0
  #usedAt = performance.now()

  get isConnected(): boolean {
    return this.#output !== undefined
  }

  get idleSeconds(): number {
    return this.#holders + this.#waiting.size > 0 ? 0 : (performance.now() - this.#usedAt) / 1000
  }

  /** It does not count as idle until the function that this returns is called. */
  hold(): () => void {
    this.#holders++
    return () => {
      this.#holders--
    }
  }

  /** It waits while there is no connection. A system's error there has its `code`, as one of Node's does. */
  exchange(op: string, input: object, body?: Uint8Array): Promise<Message> {
    if (this.#closedBy) return Promise.reject(this.#closedBy)
    const id = ++this.#lastId
    this.#send(encode({ id, op, input }, body))
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }))
  }

  async ask<Value extends z.ZodType>(op: string, input: object, value: Value): Promise<z.output<Value>> {
    return value.parse((await this.exchange(op, input)).head.value)
  }

  /** For what gets no answer. */
  tell(op: string, input: object, body?: Uint8Array): void {
    if (!this.#closedBy) this.#send(encode({ op, input }, body))
  }

  /** Uses one connection, and rejects when that ends. */
  async serve(reader: Reader, output: Writable, onConnected: () => void): Promise<never> {
    output.write(encode({ host: this.#host, ack: this.#received }))
    this.#dropUntil((await readMessage(reader)).head.ack ?? 0)
    for (const message of this.#outbox) output.write(message)
    this.#output = output
    const pinging = setInterval(() => this.#acknowledge(), pingMs).unref()
    onConnected()
    try {
      for (;;) this.#receive(await readMessage(reader))
    } finally {
      clearInterval(pinging)
      this.#output = undefined
    }
  }

  close(reason: unknown): void {
    this.#closedBy ??= reason
    clearTimeout(this.#acknowledging)
    for (const { reject } of this.#waiting.values()) reject(reason)
    this.#waiting.clear()
    this.#outbox.length = 0
  }

  #send(message: Buffer): void {
    this.#usedAt = performance.now()
    this.#outbox.push(message)
    this.#output?.write(message)
  }

  #receive(message: Message): void {
    const { ack, id, error } = message.head
    if (ack !== undefined) return void this.#dropUntil(ack)
    this.#received++
    this.#usedAt = performance.now()
    this.#owedBytes += message.body.length
    if (this.#owedBytes > MiB) this.#acknowledge()
    else this.#acknowledging ??= setTimeout(() => this.#acknowledge(), acknowledgeMs).unref()
    if (id === undefined) return void this.onEvent(message)
    const waiting = this.#waiting.get(id)
    this.#waiting.delete(id)
    if (!error) waiting?.resolve(message)
    else if (error.errno) waiting?.reject(Object.assign(new Error(error.message), { code: error.errno }))
    else waiting?.reject(new HostError(error.code, error.message))
  }

  #acknowledge(): void {
    clearTimeout(this.#acknowledging)
    this.#acknowledging = undefined
    this.#owedBytes = 0
    this.#output?.write(encode({ ack: this.#received }))
  }

  #dropUntil(count: number): void {
    this.#acknowledged += this.#outbox.splice(0, Math.max(0, count - this.#acknowledged)).length
  }
}
