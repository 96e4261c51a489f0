import { type FileHandle, open } from 'node:fs/promises'
import { chunksOf } from '#lib/chunks'
import { describeErrno } from '#lib/errno'
import { verified } from '#lib/hash'

export interface Expected {
  sha256: string
  bytes?: number
  /** Words the error for a blob that is missing or damaged. `how` is such as "fails its checksum". */
  damaged(how: string): Error
}

/** The stamps of files that matched their checksum, so that paging through one hashes it once. */
interface VerifiedFiles {
  get(file: string): string | undefined
  set(file: string, stamp: string): unknown
}

/** Copies of this size are collected before they add up. */
const copyBytes = 2 ** 18

/** Reads one blob. The last of its bytes are given only if the whole matches the checksum. */
export class StoredBlob {
  readonly #file: string
  readonly #expected: Expected

  constructor(file: string, expected: Expected) {
    this.#file = file
    this.#expected = expected
  }

  /** Each chunk is overwritten by the next. */
  async *read(chunkBytes?: number): AsyncGenerator<Uint8Array> {
    const { sha256, bytes, damaged } = this.#expected
    const handle = await this.#open()
    try {
      const { size } = await handle.stat()
      if (size !== (bytes ?? size)) throw damaged('has the wrong size')
      yield* verified(chunksOf(handle, size, chunkBytes), { sha256, bytes: size }, () => damaged('fails its checksum'))
    } finally {
      await handle.close()
    }
  }

  /** For a reader that keeps what it is given. */
  async *stream(): AsyncGenerator<Uint8Array> {
    for await (const chunk of this.read(copyBytes)) yield Buffer.from(chunk)
  }

  async verify(signal?: AbortSignal): Promise<void> {
    for await (const _ of this.read(2 ** 20)) signal?.throwIfAborted()
  }

  async readRange(offset: number, length: number, known: VerifiedFiles, signal?: AbortSignal): Promise<Buffer> {
    const handle = await this.#open()
    try {
      const { ino, size, ctimeNs } = await handle.stat({ bigint: true })
      const stamp = [ino, size, ctimeNs].join()
      if (known.get(this.#file) !== stamp) await this.verify(signal)
      known.set(this.#file, stamp)
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, offset)
      if (bytesRead < length) throw this.#expected.damaged('was cut short')
      return buffer
    } finally {
      await handle.close()
    }
  }

  #open(): Promise<FileHandle> {
    return open(this.#file).catch((error) => {
      throw this.#expected.damaged(`cannot be opened (${describeErrno(error)})`)
    })
  }
}
