import { readFileSync } from 'node:fs'
import { Publisher, Router } from 'zeromq'
import { z } from 'zod'
import { messageOf } from '#sdk/errors'
import type { Channel } from '../../plugins/kernel/jupyter/channels.ts'
import { type Frames, type Message, type Outgoing, Wire } from '../../plugins/kernel/jupyter/wire.ts'
import { UsageError } from '../exit.ts'

const ConnectionFile = z.object({
  transport: z.enum(['tcp', 'ipc']),
  ip: z.string(),
  // With no key, any program on the machine could run code, and answer approvals.
  key: z.string().min(1, 'it needs a key'),
  signature_scheme: z.literal('hmac-sha256').optional(),
  shell_port: z.int(),
  iopub_port: z.int(),
  stdin_port: z.int(),
  control_port: z.int(),
  hb_port: z.int(),
})

export type RequestChannel = 'shell' | 'control' | 'stdin'

/** A publisher discards output once its queue is full, unless it has no limit. */
const options = { linger: 500, sendHighWaterMark: 0 }

/** The kernel's end of Jupyter's five channels. */
export class KernelSockets {
  readonly #connection: z.output<typeof ConnectionFile>
  readonly #wire: Wire
  readonly #sending = new Map<Channel, Promise<void>>()
  readonly #sockets = {
    shell: new Router({ ...options, handover: true }),
    control: new Router({ ...options, handover: true }),
    stdin: new Router({ ...options, handover: true }),
    hb: new Router(options),
    iopub: new Publisher(options),
  }

  constructor(file: string) {
    try {
      this.#connection = ConnectionFile.parse(JSON.parse(readFileSync(file, 'utf8')))
    } catch (error) {
      const reason = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)
      throw new UsageError(`${file} is not a connection file that labhost can use: ${reason}`)
    }
    this.#wire = new Wire(this.#connection.key)
  }

  async listen(onMessage: (channel: RequestChannel, message: Message) => void): Promise<void> {
    const { transport, ip } = this.#connection
    for (const channel of ['iopub', 'stdin', 'hb', 'control', 'shell'] as const) {
      const port = this.#connection[`${channel}_port`]
      await this.#sockets[channel].bind(`${transport}://${ip}${transport === 'ipc' ? '-' : ':'}${port}`)
    }
    void this.#receive('hb', (frames) => this.#sendFrames('hb', frames))
    for (const channel of ['shell', 'control', 'stdin'] as const) {
      void this.#receive(channel, (frames) => {
        const message = this.#wire.decode(frames)
        if (message) onMessage(channel, message)
      })
    }
  }

  /** To whoever sent the request. Returns the message's id. */
  answer(channel: RequestChannel, { identities, header }: Message, type: string, content: object): string {
    return this.#send(channel, { type, content: { ...content }, identities, parent: header })
  }

  publish(message: Outgoing): void {
    this.#send('iopub', { ...message, identities: [Buffer.from(message.type)] })
  }

  async close(): Promise<void> {
    await Promise.all(this.#sending.values())
    for (const socket of Object.values(this.#sockets)) socket.close()
  }

  #send(channel: Channel, message: Outgoing): string {
    const { id, frames } = this.#wire.encode(message)
    this.#sendFrames(channel, frames)
    return id
  }

  /** A socket takes one send at a time. One fails only once the socket is closed. */
  #sendFrames(channel: Channel, frames: Frames): void {
    const earlier = this.#sending.get(channel) ?? Promise.resolve()
    this.#sending.set(
      channel,
      earlier.then(() => this.#sockets[channel].send(frames)).catch(() => {}),
    )
  }

  async #receive(channel: RequestChannel | 'hb', onFrames: (frames: Buffer[]) => void): Promise<void> {
    for await (const frames of this.#sockets[channel]) onFrames(frames)
  }
}
