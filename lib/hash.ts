import { createHash } from 'node:crypto'

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>

export interface Digest {
  bytes: number
  sha256: string
}

/** The size and SHA-256 of the bytes that it has been given so far. */
export class Hasher {
  readonly #hash = createHash('sha256')
  #bytes = 0

  get bytes(): number {
    return this.#bytes
  }

  digest(): Digest {
    return { bytes: this.#bytes, sha256: this.#hash.copy().digest('hex') }
  }

  add(chunk: Uint8Array): void {
    this.#hash.update(chunk)
    this.#bytes += chunk.byteLength
  }

  async *through(chunks: Chunks): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      this.add(chunk)
      yield chunk
    }
  }
}

/** Reads to the end. Each chunk is hashed while `write` stores it. */
export async function digestOf(
  chunks: Chunks,
  { signal, write }: { signal?: AbortSignal; write?: (chunk: Uint8Array) => Promise<unknown> } = {},
): Promise<Digest> {
  const hasher = new Hasher()
  for await (const chunk of chunks) {
    signal?.throwIfAborted()
    const written = write?.(chunk)
    hasher.add(chunk)
    await written
  }
  return hasher.digest()
}

/**
 * Passes the chunks on, and throws `mismatch()` unless they are the expected ones. Given their size, it throws
 * in place of the last chunk, so that a reader never holds a whole file that is the wrong one.
 */
export async function* verified(
  chunks: Chunks,
  { sha256, bytes }: { sha256: string; bytes?: number },
  mismatch: () => Error,
): AsyncGenerator<Uint8Array> {
  const hasher = new Hasher()
  for await (const chunk of hasher.through(chunks)) {
    if (bytes !== undefined && hasher.bytes >= bytes && hasher.digest().sha256 !== sha256) throw mismatch()
    yield chunk
  }
  if (hasher.digest().sha256 !== sha256) throw mismatch()
}
