import type { Socket } from 'node:net'

const beatMs = 250
/** curl refuses a proxy's headers beyond 16 KB. */
const maxBeats = 15_000

/**
 * Keeps a program waiting while a person decides. Most time out on silence, and not on a slow answer,
 * so they are sent the head of a response with one header that grows by a byte at a time.
 */
export class KeepAlive {
  readonly #client: Socket
  readonly #statusLine: string
  #beats = 0

  constructor(client: Socket, statusLine: string) {
    this.#client = client
    this.#statusLine = statusLine
  }

  /** The status line has gone, and can no longer be taken back. */
  get hasBegun(): boolean {
    return this.#beats > 0
  }

  /** Goes on until the returned function runs. */
  start(): () => void {
    const timer = setInterval(() => {
      if (this.#beats >= maxBeats || !this.#client.writable) return
      this.#client.write(this.#beats++ === 0 ? `${this.#statusLine}\r\nWaiting-For-Approval: .` : '.')
    }, beatMs)
    return () => clearInterval(timer)
  }

  /** Completes the head, if it has begun. */
  finish(): void {
    if (this.hasBegun) this.#client.write('\r\n\r\n')
    this.#beats = 0
  }
}
