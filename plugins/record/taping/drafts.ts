import { createHash, randomUUID } from 'node:crypto'
import { appendFileSync, createReadStream, existsSync, readdirSync, renameSync, rmSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import pLimit from 'p-limit'
import { makeFolder, syncToDisk } from '#lib/sync'
import type { Session } from '#sdk'
import { type Mask, SecretScanner } from '../secrets/scanner.ts'

const draftPrefix = 'draft-'
const syncsAtOnce = 8

/** The bytes on a session's tape, each file named by its checksum. */
export function blobFolder({ storageDir }: Session): string {
  return join(storageDir, 'tape')
}

export function namesOnTape(session: Session): string[] {
  return existsSync(blobFolder(session)) ? readdirSync(blobFolder(session)) : []
}

export function blobsOf(session: Session): string[] {
  return namesOnTape(session).filter((name) => !name.startsWith(draftPrefix))
}

export function hasBlob(session: Session, name: string): boolean {
  return existsSync(join(blobFolder(session), name))
}

export function readBlob(session: Session, name: string): AsyncIterable<Uint8Array> {
  return createReadStream(join(blobFolder(session), name))
}

/** For good, since it is done to those that hold a secret. */
export function removeBlob(session: Session, name: string): void {
  if (!hasBlob(session, name)) return
  rmSync(join(blobFolder(session), name))
  syncToDisk(blobFolder(session))
}

export function removeAbandonedDrafts(session: Session): void {
  for (const name of namesOnTape(session)) if (name.startsWith(draftPrefix)) rmSync(join(blobFolder(session), name))
}

/** Bytes on their way to the tape. They are all hashed, but not kept if they are too many or hold a secret. */
export class BlobDraft {
  bytes = 0
  /** Set once all the bytes have come. */
  sha256: string | undefined
  readonly #hash = createHash('sha256')
  readonly #folder: string
  readonly #scanner: SecretScanner
  readonly #maxBytes: number
  #file: string | null

  constructor(session: Session, mask: Mask, maxBytes: number) {
    this.#folder = blobFolder(session)
    this.#scanner = new SecretScanner(mask)
    this.#maxBytes = maxBytes
    this.#file = join(this.#folder, draftPrefix + randomUUID())
  }

  get holdsSecret(): boolean {
    return this.#scanner.found
  }

  write(chunk: Uint8Array): void {
    this.#hash.update(chunk)
    try {
      if (this.#file) this.#append(this.#file, chunk)
    } catch {
      // A full disk must not pass for the upstream's fault. The export names whatever is then missing.
      this.discard()
    }
    this.bytes += chunk.length
  }

  /** Returns the checksum. */
  end(): string {
    if (this.bytes === 0) this.write(new Uint8Array())
    this.sha256 = this.#hash.digest('hex')
    return this.sha256
  }

  /** Syncs a draft that has ended, and names it. `keepDrafts` then syncs the name. False if nothing was added. */
  async keep(): Promise<boolean> {
    const file = this.#file
    const kept = this.sha256 && join(this.#folder, this.sha256)
    try {
      if (!file || !kept || existsSync(kept)) return false
      const handle = await open(file)
      await handle.sync().finally(() => handle.close())
      renameSync(file, kept)
      return true
    } catch {
      return false
    } finally {
      this.discard()
    }
  }

  discard(): void {
    if (this.#file) rmSync(this.#file, { force: true })
    this.#file = null
  }

  #append(file: string, chunk: Uint8Array): void {
    this.#scanner.add(chunk)
    if (this.#scanner.found || this.bytes + chunk.length > this.#maxBytes) {
      this.discard()
      return
    }
    if (this.bytes === 0) makeFolder(this.#folder)
    appendFileSync(file, chunk, { mode: 0o600 })
  }
}

/** Returns the checksum. */
export async function fillDraft(draft: BlobDraft, chunks: AsyncIterable<Uint8Array>): Promise<string> {
  for await (const chunk of chunks) draft.write(chunk)
  return draft.end()
}

/** It comes before any entry that names them. */
export async function keepDrafts(session: Session, drafts: BlobDraft[]): Promise<void> {
  const limit = pLimit(syncsAtOnce)
  const added = await Promise.all(drafts.map((draft) => limit(() => draft.keep())))
  if (added.includes(true)) syncToDisk(blobFolder(session))
}
