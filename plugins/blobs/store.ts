import { existsSync, readdirSync, rmSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { chunksOfSync } from '#lib/chunks'
import { isGone } from '#lib/errno'
import { syncToDisk } from '#lib/sync'
import type { Session } from '#sdk'
import { type Expected, StoredBlob } from './blob.ts'
import { Draft } from './draft.ts'

/** Sharing a smaller file would save less than it costs to check the other. */
const worthSharingBytes = 64 * 1024

/**
 * One collection of a session's blobs, such as its tape, in `blobs/COLLECTION/SHA256` of the session's folder.
 *
 * Equal bytes are hard links to one file. So the file system counts a blob's holders: each can remove its own
 * name and harm no other, deleting a session frees what only it held, and gc and backup need know nothing of it.
 * Only the process that holds the session may change a collection. Never give a path in one to a caller.
 */
export class Blobs {
  readonly #session: Pick<Session, 'storageDir'>
  readonly #collection: string
  readonly #folder: string

  /** @param collection A folder's name, which no other plugin uses. */
  constructor(session: Pick<Session, 'storageDir'>, collection: string) {
    this.#session = session
    this.#collection = collection
    this.#folder = join(rootOf(session), collection)
  }

  /** The same collection in another session. Whether the caller may read it is yours to decide. */
  inSession(id: string): Blobs {
    return new Blobs({ storageDir: join(dirname(this.#session.storageDir), id) }, this.#collection)
  }

  has(sha256: string): boolean {
    return existsSync(this.#fileOf(sha256))
  }

  list(): string[] {
    return namesIn(this.#folder).filter(isChecksum)
  }

  get(expected: Expected): StoredBlob {
    return new StoredBlob(this.#fileOf(expected.sha256), expected)
  }

  draft(): Draft {
    return new Draft(this.#folder)
  }

  /**
   * Names a draft, in place of any blob of that name, and so mends a damaged one. True if there was none.
   * Call `sync` before you store what refers to it.
   */
  async add(draft: Draft, signal?: AbortSignal): Promise<boolean> {
    await this.#shareOrSync(draft, signal)
    return this.#name(draft)
  }

  sync(): void {
    syncToDisk(this.#folder)
  }

  /**
   * As `add` and `sync`, followed by `commit`, with no other write between them. A failure leaves no new blob.
   * `twin` is another session's collection that may have the same bytes.
   */
  async keep<Result>(draft: Draft, commit: () => Result, signal?: AbortSignal, twin?: Blobs): Promise<Result> {
    await this.#shareOrSync(draft, signal, twin)
    const isNew = this.#name(draft)
    try {
      this.sync()
      return commit()
    } catch (error) {
      if (isNew) rmSync(this.#fileOf(draft.digest().sha256), { force: true })
      throw error
    }
  }

  /** Takes back an `add` that nothing came to refer to. */
  discard(sha256: string): Promise<void> {
    return rm(this.#fileOf(sha256), { force: true })
  }

  /** For good: a power cut does not bring it back. */
  remove(sha256: string): void {
    if (!this.has(sha256)) return
    rmSync(this.#fileOf(sha256))
    this.sync()
  }

  /** Removes the blobs, and the drafts so far, whose bytes fail a test. It blocks until it has read them all. */
  removeIf(isUnwanted: (chunks: Iterable<Uint8Array>) => boolean): void {
    for (const name of namesIn(this.#folder)) {
      try {
        if (!isUnwanted(chunksOfSync(join(this.#folder, name)))) continue
        rmSync(join(this.#folder, name))
        this.sync()
      } catch (error) {
        // A draft that was being discarded.
        if (!isGone(error)) throw error
      }
    }
  }

  async #shareOrSync(draft: Draft, signal?: AbortSignal, twin?: Blobs): Promise<void> {
    const digest = draft.digest()
    if (digest.bytes < worthSharingBytes) return draft.sync()
    const names = namesIn(rootOf(this.#session)).filter((name) => name !== this.#collection)
    for (const other of [...names.map((name) => new Blobs(this.#session, name)), twin]) {
      if (!other?.has(digest.sha256)) continue
      try {
        await other.get({ ...digest, damaged: (how) => new Error(how) }).verify(signal)
        return draft.linkTo(other.#fileOf(digest.sha256))
      } catch {
        // The draft serves as well, and only takes more room.
        signal?.throwIfAborted()
      }
    }
    await draft.sync()
  }

  #name(draft: Draft): boolean {
    const { sha256 } = draft.digest()
    const isNew = !this.has(sha256)
    draft.moveTo(this.#fileOf(sha256))
    return isNew
  }

  #fileOf(sha256: string): string {
    if (!isChecksum(sha256)) throw new Error('A blob is named by its SHA-256, in hex.')
    return join(this.#folder, sha256)
  }
}

/** Removes what a host had half written when it died. */
export function removeAbandonedDrafts(session: Session): void {
  for (const collection of namesIn(rootOf(session))) {
    const folder = join(rootOf(session), collection)
    for (const name of namesIn(folder)) if (!isChecksum(name)) rmSync(join(folder, name), { recursive: true })
  }
}

function rootOf({ storageDir }: Pick<Session, 'storageDir'>): string {
  return join(storageDir, 'blobs')
}

function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : []
}

function isChecksum(name: string): boolean {
  return /^[0-9a-f]{64}$/.test(name)
}
