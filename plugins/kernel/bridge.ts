import { randomBytes, timingSafeEqual } from 'node:crypto'
import type { Duplex } from 'node:stream'
import { parseJson, stringifyJson } from '#lib/json'
import { splitLines } from '#lib/lines'
import { orElse } from '#lib/or-else'
import { type Failure, type Outcome, z } from '#sdk'

const Incoming = z.discriminatedUnion('type', [
  z.object({ type: z.literal('host_call'), id: z.number(), token: z.string(), method: z.string(), input: z.unknown() }),
  z.object({ type: z.literal('kernel_answer'), answer: z.unknown() }),
])

const maxConnections = 1024

/** One connection from a kernel. It carries one call at a time. */
export class BridgeConnection {
  readonly #stream: Duplex
  #calls = new AbortController()
  #onAnswer?: (answer: unknown) => void

  constructor(stream: Duplex) {
    this.#stream = stream
  }

  /** Aborts when the call on this connection is cancelled. */
  get signal(): AbortSignal {
    return this.#calls.signal
  }

  cancel(): void {
    this.#calls.abort()
    this.#calls = new AbortController()
    this.answer(undefined)
  }

  /** Puts a question to the thread that is waiting on this connection. */
  ask(question: object): Promise<unknown> {
    return new Promise((resolve) => {
      this.#onAnswer = resolve
      this.send({ type: 'host_question', question })
    })
  }

  answer(answer: unknown): void {
    this.#onAnswer?.(answer)
    this.#onAnswer = undefined
  }

  send(message: object): void {
    if (this.#stream.writable) this.#stream.write(`${stringifyJson(message)}\n`)
  }

  refuse(error: Failure): void {
    this.send({ type: 'host_response', error })
    this.#stream.end(() => this.close())
  }

  close(): void {
    this.#stream.destroy()
  }
}

type OnCall = (method: string, input: unknown, connection: BridgeConnection) => Promise<Outcome>

/** Takes the host calls of one generation of a kernel, on connections that its launcher brings. */
export class Bridge {
  readonly token: string
  readonly #tokenBytes: Buffer
  readonly #connections = new Set<BridgeConnection>()
  readonly #maxBytes: number
  readonly #onCall: OnCall
  #isClosed = false

  constructor(maxBytes: number, onCall: OnCall, token: string = randomBytes(32).toString('hex')) {
    this.token = token
    this.#tokenBytes = Buffer.from(token)
    this.#maxBytes = maxBytes
    this.#onCall = onCall
  }

  /** An interrupt reaches only the main thread, and this frees the others. */
  cancelCalls(): void {
    for (const connection of this.#connections) connection.cancel()
  }

  close(): void {
    this.#isClosed = true
    for (const connection of this.#connections) connection.close()
  }

  accept(stream: Duplex): void {
    if (this.#isClosed || this.#connections.size >= maxConnections) return void stream.destroy()
    const connection = new BridgeConnection(stream)
    this.#connections.add(connection)
    // A broken pipe means the same as the close that follows it.
    stream.on('error', () => {})
    stream.on('close', () => {
      this.#connections.delete(connection)
      connection.cancel()
    })

    let busy = false
    const onLine = async (text: string): Promise<void> => {
      const message = orElse(() => Incoming.parse(parseJson(text)))
      if (message?.type === 'kernel_answer') return connection.answer(message.answer)
      if (!message || busy)
        return connection.refuse({
          code: 'invalid_input',
          message: 'Expected one host_call at a time, as a line of JSON.',
        })
      if (!this.#isToken(message.token))
        return connection.refuse({ code: 'unauthorized', message: "That is not this kernel's token." })
      busy = true
      const outcome = await this.#onCall(message.method, message.input, connection)
      busy = false
      connection.send(Object.assign({ type: 'host_response', id: message.id }, outcome))
    }
    const onOverflow = (): void =>
      connection.refuse({ code: 'too_large', message: `A host call may be at most ${this.#maxBytes} bytes.` })
    stream.on('data', splitLines(this.#maxBytes, onLine, onOverflow))
  }

  #isToken(token: string): boolean {
    const given = Buffer.from(token)
    return given.length === this.#tokenBytes.length && timingSafeEqual(given, this.#tokenBytes)
  }
}
