import { randomUUID } from 'node:crypto'
import { constants, existsSync, linkSync, renameSync, writeFileSync } from 'node:fs'
import { type FileHandle, open, unlink } from 'node:fs/promises'
import { join } from 'node:path'
import { type Chunks, type Digest, Hasher } from '#lib/hash'
import { makeFolder } from '#lib/sync'

/** Bytes that have no name yet. They come through either `fill` or `append`. Discard it whatever becomes of it. */
export class Draft {
  readonly #folder: string
  readonly #file: string
  readonly #hasher = new Hasher()
  /** A hard link to a file that has the same bytes, which then takes the draft's place. */
  #link?: string
  #handle?: FileHandle
  #isBegun = false
  #isMoved = false
  #discarding?: Promise<void>

  constructor(folder: string) {
    this.#folder = folder
    this.#file = join(folder, `draft-${randomUUID()}`)
  }

  /** Of all the bytes that it was given. */
  digest(): Digest {
    return this.#hasher.digest()
  }

  /** `explain` is given only the disk's errors. Those of the chunks' source are its own to explain. */
  async fill(chunks: Chunks, signal?: AbortSignal, explain = rethrow): Promise<Digest> {
    const handle = await this.#create().catch(explain)
    for await (const chunk of chunks) {
      signal?.throwIfAborted()
      const written = writeWhole(handle, chunk).catch(explain)
      this.#hasher.add(chunk)
      await written
    }
    return this.digest()
  }

  /** For a source that cannot wait. A write that fails discards the draft, which from then on only hashes. */
  append(chunk: Uint8Array): void {
    this.#hasher.add(chunk)
    if (this.#discarding) return
    try {
      if (!this.#isBegun) makeFolder(this.#folder, 0o700)
      // If the file has been removed meanwhile, its second half must not pass for the whole.
      const flag = this.#isBegun ? constants.O_WRONLY | constants.O_APPEND : 'wx'
      writeFileSync(this.#file, chunk, { flag: flag as string, mode: 0o600 })
      this.#isBegun = true
    } catch {
      void this.discard()
    }
  }

  /** Throws if it cannot, and the draft is then as it was. */
  linkTo(twin: string): void {
    this.#requireWhole()
    linkSync(twin, `${this.#file}.link`)
    this.#link = `${this.#file}.link`
  }

  async sync(): Promise<void> {
    this.#handle ??= await open(this.#file)
    await this.#handle.sync()
  }

  /** It comes after `sync` or `linkTo`. The caller syncs the new name. */
  moveTo(file: string): void {
    this.#requireWhole()
    renameSync(this.#link ?? this.#file, file)
    this.#isMoved = !this.#link
  }

  /** It never fails. What cannot be removed now goes with the session. */
  discard(): Promise<void> {
    this.#discarding ??= this.#remove()
    return this.#discarding
  }

  async #create(): Promise<FileHandle> {
    makeFolder(this.#folder, 0o700)
    this.#handle = await open(this.#file, 'wx', 0o400)
    return this.#handle
  }

  async #remove(): Promise<void> {
    await this.#handle?.close().catch(() => {})
    if (!this.#isMoved) await Promise.allSettled([this.#file, this.#link].map((file) => file && unlink(file)))
  }

  #requireWhole(): void {
    if (this.#discarding || !existsSync(this.#file)) throw new Error('The draft was discarded.')
  }
}

async function writeWhole(handle: FileHandle, chunk: Uint8Array): Promise<void> {
  for (let done = 0; done < chunk.byteLength; ) done += (await handle.write(chunk, done)).bytesWritten
}

function rethrow(error: unknown): never {
  throw error
}
