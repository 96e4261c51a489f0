import type { Transport } from '@modelcontextprotocol/client'
import { parseJson, quoteBigInts, stringifyJson, unquoteBigInts } from '#lib/json'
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

export function refuseTooLarge(): never {
  const limit = `${maxMessageBytes / 2 ** 20} MiB`
  throw new HostError('too_large', `It sent a message of over ${limit}. Ask it for less at a time.`)
}

/** Far above real use, and low enough that a flood is cut off before it starves the host. */
const floodLimit = { lines: 50_000, bytes: 256 * 2 ** 20, seconds: 10 }

/** Counts a server's output, and throws when it comes faster than any use explains. */
export function floodGuard(): (lines: number, text: string) => void {
  let seen = { since: performance.now(), lines: 0, bytes: 0 }
  return (lines, text) => {
    const now = performance.now()
    if (now - seen.since > floodLimit.seconds * 1000) seen = { since: now, lines: 0, bytes: 0 }
    seen.lines += lines
    seen.bytes += Buffer.byteLength(text)
    if (seen.lines > floodLimit.lines || seen.bytes > floodLimit.bytes) {
      throw new HostError('too_large', 'It flooded the connection with output, and was stopped.')
    }
  }
}

// The SDK parses and writes JSON itself, so a large integer stays quoted from the channel's edge to here.

export function toSdk<Value>(value: Value): Value {
  return JSON.parse(quoteBigInts(stringifyJson(value)))
}

export function fromSdk<Value>(value: Value): Value {
  const quoted = JSON.stringify(value)
  const text = unquoteBigInts(quoted)
  return text === quoted ? value : (parseJson(text) as Value)
}
