import { statfs } from 'node:fs/promises'
import { Blobs, type StoredBlob } from 'labhost/plugins/blobs/contract'
import type { Chunks } from '#lib/hash'
import { makeFolder } from '#lib/sync'
import { HostError, type Session } from '#sdk'

/** Small, since several files are copied at once. */
export const chunkBytes = 2 ** 20

/** The bytes that a session's checkpoints hold. One operation uses one of these. */
export class Copies {
  /** The size of each copy that is new, and that no checkpoint holds yet. */
  readonly #added = new Map<string, number>()
  readonly #session: Session
  readonly #blobs: Blobs

  constructor(session: Session) {
    this.#session = session
    this.#blobs = new Blobs(session, 'checkpoints')
  }

  get addedBytes(): number {
    return [...this.#added.values()].reduce((sum, size) => sum + size, 0)
  }

  has(sha256: string): boolean {
    return this.#blobs.has(sha256)
  }

  async requireRoom(bytes: number): Promise<void> {
    makeFolder(this.#session.storageDir, 0o700)
    const { bavail, bsize } = await statfs(this.#session.storageDir)
    if (bytes <= bavail * bsize) return
    throw new HostError(
      'too_large',
      `The files that have changed hold ${bytes} bytes, and the data folder's disk has room for ${bavail * bsize}. ` +
        'An operator can free space there, or name folders in the option session.ignore.',
    )
  }

  /** It replaces any copy that has the same name, and so mends a damaged one. */
  async put(content: Chunks, signal?: AbortSignal): Promise<string> {
    const draft = this.#blobs.draft()
    try {
      const { sha256, bytes } = await draft.fill(content, signal)
      if (await this.#blobs.add(draft, signal)) this.#added.set(sha256, bytes)
      return sha256
    } finally {
      await draft.discard()
    }
  }

  get(sha256: string, name: string): StoredBlob {
    const damaged = (): HostError =>
      new HostError('failed', `The stored copy of ${name} is missing or damaged. Choose another checkpoint.`)
    return this.#blobs.get({ sha256, damaged })
  }

  /** Puts the new copies' names on disk, and only then runs `record`, which makes a checkpoint hold them. */
  commit<Result>(record: () => Result): Result {
    this.#blobs.sync()
    const result = record()
    this.#added.clear()
    return result
  }

  /** Removes what no checkpoint came to hold. */
  async discardUncommitted(): Promise<void> {
    for (const sha256 of this.#added.keys()) await this.#blobs.discard(sha256)
  }
}
