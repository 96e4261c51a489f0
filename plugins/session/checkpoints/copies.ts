import { createHash, randomUUID } from 'node:crypto'
import { createReadStream, existsSync, rmSync } from 'node:fs'
import { rename, rm, statfs, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { makeFolder, syncToDisk } from '#lib/sync'
import { HostError, type Session } from '#sdk'

type Bytes = Iterable<Uint8Array> | AsyncIterable<Uint8Array>

export const chunkBytes = 2 ** 20

export async function sha256Of(content: Bytes): Promise<string> {
  const digest = createHash('sha256')
  for await (const chunk of content) digest.update(chunk)
  return digest.digest('hex')
}

/** The bytes that a session's checkpoints hold, each kept once under its SHA-256. One operation uses one of these. */
export class Copies {
  /** The size of each copy that is new, and that no checkpoint holds yet. */
  readonly #added = new Map<string, number>()
  readonly #folder: string
  readonly #drafts: string

  constructor({ storageDir }: Session) {
    this.#folder = join(storageDir, 'checkpoints')
    this.#drafts = join(this.#folder, 'drafts')
  }

  get addedBytes(): number {
    return [...this.#added.values()].reduce((sum, size) => sum + size, 0)
  }

  has(sha256: string): boolean {
    return existsSync(this.#path(sha256))
  }

  async requireRoom(bytes: number): Promise<void> {
    makeFolder(this.#folder, 0o700)
    const { bavail, bsize } = await statfs(this.#folder)
    if (bytes <= bavail * bsize) return
    throw new HostError(
      'too_large',
      `The files that have changed hold ${bytes} bytes, and the data folder's disk has room for ${bavail * bsize}. ` +
        'An operator can free space there, or name folders in the option session.ignore.',
    )
  }

  /** It replaces any copy that has the same name, and so mends a damaged one. */
  async put(content: Bytes): Promise<string> {
    const draft = join(this.#drafts, randomUUID())
    const digest = createHash('sha256')
    let size = 0
    async function* measured(): AsyncGenerator<Uint8Array> {
      for await (const chunk of content) {
        digest.update(chunk)
        size += chunk.byteLength
        yield chunk
      }
    }
    makeFolder(this.#drafts, 0o700)
    try {
      await writeFile(draft, measured(), { mode: 0o600, flush: true })
      const sha256 = digest.digest('hex')
      if (!this.has(sha256)) this.#added.set(sha256, size)
      await rename(draft, this.#path(sha256))
      return sha256
    } catch (error) {
      await rm(draft, { force: true })
      throw error
    }
  }

  /** It throws at the end if the bytes are not those that were put. */
  async *read(sha256: string, name: string, signal: AbortSignal): AsyncGenerator<Uint8Array> {
    const damaged = new HostError(
      'failed',
      `The stored copy of ${name} is missing or damaged. Choose another checkpoint.`,
    )
    if (!this.has(sha256)) throw damaged
    const digest = createHash('sha256')
    for await (const chunk of createReadStream(this.#path(sha256), { highWaterMark: chunkBytes })) {
      signal.throwIfAborted()
      digest.update(chunk)
      yield chunk
    }
    if (digest.digest('hex') !== sha256) throw damaged
  }

  /** Puts the new copies' names on disk, and only then runs `record`, which makes a checkpoint hold them. */
  commit<Result>(record: () => Result): Result {
    syncToDisk(this.#folder)
    const result = record()
    this.#added.clear()
    return result
  }

  /** Removes what no checkpoint came to hold. */
  async tidy(): Promise<void> {
    for (const sha256 of this.#added.keys()) await rm(this.#path(sha256), { force: true })
    this.removeDrafts()
  }

  removeDrafts(): void {
    rmSync(this.#drafts, { recursive: true, force: true })
  }

  #path(sha256: string): string {
    return join(this.#folder, sha256)
  }
}
