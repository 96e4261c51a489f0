import type { Transport } from '@modelcontextprotocol/client'
import { HostError } from '#sdk'

export const maxMessageBytes = 4 * 2 ** 20

/** A transport, and what is known of the server at its other end. */
export interface Channel {
  readonly transport: Transport
  /** Aborts when it can carry no more, with a `HostError` that says why. */
  readonly broken: AbortSignal
  /** The end of what the server wrote outside the protocol. */
  log(): string
  /** Resolves when nothing of it is left. */
  close(): Promise<void>
}

export function tooLarge(): HostError {
  return new HostError(
    'too_large',
    `It sent a message of over ${maxMessageBytes / 2 ** 20} MiB. Ask it for less at a time.`,
  )
}

/** Far above real use, and low enough that a flood is cut off before it starves the host. */
const floodLimit = { lines: 50_000, bytes: 256 * 2 ** 20, seconds: 10 }

/** Counts a server's output, and throws when it comes faster than any use explains. */
export class FloodGuard {
  #since = performance.now()
  #lines = 0
  #bytes = 0

  count(lines: number, bytes: number): void {
    if (performance.now() - this.#since > floodLimit.seconds * 1000) {
      this.#since = performance.now()
      this.#lines = 0
      this.#bytes = 0
    }
    this.#lines += lines
    this.#bytes += bytes
    if (this.#lines > floodLimit.lines || this.#bytes > floodLimit.bytes) {
      throw new HostError('too_large', 'It flooded the connection with output, and was stopped.')
    }
  }
}

/** Yields each line of a stream of bytes, and throws at one that is too long, before it is held whole. */
export class Lines {
  #pieces: Uint8Array[] = []
  #length = 0;

  *take(chunk: Uint8Array): Generator<Buffer> {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(0x0a, start)
      const piece = chunk.subarray(start, end < 0 ? undefined : end)
      this.#pieces.push(piece)
      this.#length += piece.length
      if (this.#length > maxMessageBytes) throw tooLarge()
      if (end < 0) return
      this.#length = 0
      yield Buffer.concat(this.#pieces.splice(0))
      start = end + 1
    }
  }
}
