import { once } from 'node:events'
import { closeSync } from 'node:fs'
import { createServer, type Server, Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { systemCalls } from './sockets.ts'

const pollMs = 2
/** A kernel in a long C call answers nothing until it returns. */
const timeoutMs = 1000

/** Sockets inside a sandbox's network namespace. Its Python makes them, and hands them over on a Unix socket. */
export class Namespace {
  // Were Node to read from the channel, it would drop the descriptors.
  readonly #entrance = createServer({ pauseOnConnect: true })
  #channel?: Socket
  #turn: Promise<unknown> = Promise.resolve()

  /** The first sockets to come are listeners, one for each of these servers. */
  async open(path: string, servers: Server[]): Promise<void> {
    this.#entrance.once('connection', (channel) => {
      this.#entrance.close()
      this.#channel = channel.on('error', () => {})
      for (const server of servers) void this.#receive((fd) => server.listen({ fd }))
    })
    this.#entrance.maxConnections = 1
    await once(this.#entrance.listen(path), 'listening')
  }

  /** A connection to a port of its loopback, if something listens there. */
  async connect(port: number): Promise<Socket | undefined> {
    this.#channel?.write(`${port}\n`)
    const answer = this.#receive((fd) => new Socket({ fd, readable: true, writable: true }).on('error', () => {}))
    const socket = await Promise.race([answer, sleep(timeoutMs, undefined, { ref: false })])
    if (!socket) void answer.then((late) => late?.destroy())
    return socket
  }

  close(): void {
    this.#entrance.close()
    this.#channel?.destroy()
  }

  #receive<Made>(make: (descriptor: number) => Made): Promise<Made | undefined> {
    const turn = this.#turn.then(async () => {
      const descriptor = await this.#nextDescriptor()
      try {
        return descriptor === null ? undefined : make(descriptor)
      } catch {
        // A cell can send what is no socket.
        return void closeSync(descriptor as number)
      }
    })
    this.#turn = turn
    return turn
  }

  async #nextDescriptor(): Promise<number | null> {
    const { receiveDescriptor } = await systemCalls()
    while (this.#channel && !this.#channel.destroyed) {
      const descriptor = receiveDescriptor(this.#channel)
      if (descriptor !== undefined) return descriptor
      await sleep(pollMs)
    }
    return null
  }
}
