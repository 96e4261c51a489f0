import { type Mask, SecretScanner } from '#lib/secret-scanner'
import { type Listener, unpack } from './unpack.ts'

export interface Findings {
  holdsSecret: boolean
  /** It has gzip or zip members, in which a look at its own bytes would find nothing. */
  isPacked: boolean
  /** Something in it that could not be opened, in words that complete "It holds …". */
  unopened?: string
  /** The limit at which the search gave up, as a sentence. */
  excess?: string
}

const maxDepth = 8
const maxRatio = 100
/** Opening a member takes about as long as unpacking this much, and a bomb may be made of empty ones. */
const memberBytes = 2 ** 14

class SearchStopped extends Error {}

/**
 * Looks for a secret in a file and in the archives nested in it, holding only a small piece of each at a time.
 * It reads to the end unless it finds one, or unpacks more than `allowance` beyond what the file's size explains.
 */
export async function search(file: AsyncIterable<Uint8Array>, mask: Mask, allowance: number): Promise<Findings> {
  const findings: Findings = { holdsSecret: false, isPacked: false }
  let room = allowance

  function stop(why: Partial<Findings>): never {
    Object.assign(findings, why)
    throw new SearchStopped()
  }
  function spend(bytes: number): void {
    room -= bytes
    if (room < 0)
      stop({
        excess: `It unpacks to over ${maxRatio} times its size and ${allowance} bytes (options.record.unpackedBytes).`,
      })
  }
  const listener: Listener = {
    member() {
      findings.isPacked = true
      spend(memberBytes)
    },
    cannotOpen(what) {
      findings.unopened ??= what
      spend(memberBytes)
    },
  }
  async function* watched(chunks: AsyncIterable<Uint8Array>, depth: number): AsyncGenerator<Uint8Array> {
    const scanner = new SecretScanner(mask)
    for await (const chunk of chunks) {
      if (depth > maxDepth) stop({ excess: `It holds archives nested over ${maxDepth} deep.` })
      spend(depth === 0 ? -maxRatio * chunk.length : chunk.length)
      scanner.add(chunk)
      if (scanner.found) stop({ holdsSecret: true })
      yield chunk
    }
  }

  // Each level draws on the one above, so asking for the deepest, which yields nothing, runs them all.
  const outermost = watched(file, 0)
  let level = outermost
  for (let depth = 1; depth <= maxDepth + 1; depth++) level = watched(unpack(level, listener), depth)
  try {
    await level.next()
  } catch (error) {
    if (!(error instanceof SearchStopped)) throw error
  } finally {
    await outermost.return(undefined)
  }
  return findings
}
