import { appendFileSync, existsSync, readdirSync, rmSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { extname, join } from 'node:path'
import { getOrSet } from '#lib/maps'
import { makeFolder, syncToDisk } from '#lib/sync'
import { messageOf, type Session } from '#sdk'
import { MaskedFile, type Masker, maskFile } from './masked-file.ts'

const maxFiles = 1000

const extensions = new Map([
  ['image/png', '.png'],
  ['image/jpeg', '.jpg'],
  ['image/gif', '.gif'],
  ['image/webp', '.webp'],
  ['application/pdf', '.pdf'],
  ['image/svg+xml', '.svg'],
  ['text/html', '.html'],
])

const isBinary = (file: string): boolean => ['.png', '.jpg', '.gif', '.webp', '.pdf'].includes(extname(file))

/** That of one cell, or with no id the folder that holds them all. */
export function spillFolder({ storageDir }: Session, cellId = ''): string {
  return join(storageDir, 'cells', cellId)
}

export const spilledTextName = 'output.txt'

/** Masks a secret that the host has just learnt in all that a session's cells have spilled, running cells too. */
export function scrubSpills(masker: Masker): void {
  const folder = spillFolder(masker.session)
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : []
  for (const entry of entries) {
    const file = join(entry.parentPath, entry.name)
    if (entry.isFile() && !isBinary(file) && existsSync(file)) maskFile(file, masker)
  }
}

/** Files that take what does not fit in a cell. Writing blocks, which holds back a kernel that floods. */
export class Spill {
  readonly folder: string
  /** Why not everything could be kept, if so. */
  problem: string | undefined
  readonly #masker: Masker
  readonly #maxBytes: number
  readonly #richFiles = new Map<string, Map<string, string>>()
  readonly #texts = new Map<string, MaskedFile>()
  readonly #unsynced = new Set<string>()
  #bytes = 0
  #files = 0

  constructor(masker: Masker, cellId: string, maxBytes: number) {
    this.folder = spillFolder(masker.session, cellId)
    this.#masker = masker
    this.#maxBytes = maxBytes
  }

  get textFile(): string {
    return join(this.folder, spilledTextName)
  }

  appendText(text: string): void {
    this.#append(this.textFile, text)
  }

  discardText(): void {
    this.#remove(this.textFile)
  }

  /** Adds a piece of one format of the rich output that `key` names. */
  appendRich(key: string, mime: string, text: string): void {
    if (this.problem) return
    const files = getOrSet(this.#richFiles, key, () => new Map<string, string>())
    const extension = extensions.get(mime) ?? (mime.endsWith('json') ? '.json' : '.txt')
    const file = getOrSet(files, mime, () => join(this.folder, `output-${++this.#files}${extension}`))
    if (this.#files > maxFiles) this.problem = `it came to over ${maxFiles} files`
    if (this.#append(file, text)) return
    // Half an image is worse than none.
    for (const partial of files.values()) this.#remove(partial)
    this.#richFiles.delete(key)
  }

  /** Ends a rich output, and returns its files by MIME type. There are none if it could not be kept whole. */
  finishRich(key: string): [mime: string, file: string][] {
    const files = [...(this.#richFiles.get(key) ?? [])]
    for (const [, file] of files) this.#texts.delete(file)
    return files
  }

  /** Does the slow part of `sync` beforehand, without blocking the host. `sync` reports any failure. */
  async flush(): Promise<void> {
    for (const file of [...this.#unsynced]) {
      const handle = await open(file).catch(() => undefined)
      await handle?.sync().catch((error) => this.#fail(error))
      await handle?.close()
    }
  }

  sync(): void {
    try {
      if (this.#unsynced.size > 0) syncToDisk(...this.#unsynced, this.folder)
      this.#unsynced.clear()
    } catch (error) {
      this.#fail(error)
    }
  }

  #append(file: string, text: string): boolean {
    this.#bytes += Buffer.byteLength(text, isBinary(file) ? 'base64' : 'utf8')
    if (this.#bytes > this.#maxBytes) this.problem ??= `it came to over ${this.#maxBytes} bytes`
    if (this.problem) return false
    try {
      if (!this.#unsynced.has(file)) makeFolder(this.folder)
      this.#unsynced.add(file)
      if (isBinary(file)) appendFileSync(file, text, 'base64')
      else this.#textAt(file).append(text)
      return true
    } catch (error) {
      this.#fail(error)
      return false
    }
  }

  #textAt(file: string): MaskedFile {
    return getOrSet(this.#texts, file, () => new MaskedFile(file, this.#masker))
  }

  #remove(file: string): void {
    rmSync(file, { force: true })
    this.#texts.delete(file)
    this.#unsynced.delete(file)
  }

  #fail(error: unknown): void {
    this.problem ??= messageOf(error)
  }
}
