import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { type Entry, openPromise, type ZipFile } from 'yauzl'
import { digestOf, verified } from '#lib/hash'
import { clip } from '#lib/wording'
import { HostError, messageOf } from '#sdk'
import { maxDocumentBytes, maxEntries, names } from '../format.ts'

export function refusal(reason: string): HostError {
  return new HostError('invalid_input', `The crate is refused: ${reason}`)
}

const quoted = (name: string): string => JSON.stringify(clip(name, 200))
const [typeBits, regularFile, folder] = [0o170000, 0o100000, 0o040000]

/** A zip whose every file has matched its checksum. Nothing is unpacked by its name: bytes are read as needed. */
export class Archive {
  readonly #zip: ZipFile
  readonly #entries = new Map<string, Entry>()
  readonly #byChecksum = new Map<string, string>()
  /** By checksum, the reviewer's own copies of what the crate only cites. */
  readonly supplied = new Map<string, string>()

  static async open(file: string, maxBytes: number): Promise<Archive> {
    const zip = await openPromise(file, { autoClose: false, strictFileNames: true }).catch((error) => {
      throw error.code === 'ENOENT'
        ? new HostError('not_found', `There is no file ${file}.`)
        : refusal(
            `it is not a zip, or was cut short (${messageOf(error)}). Make one with "labhost export --format crate".`,
          )
    })
    const archive = new Archive(zip)
    try {
      await archive.#list(maxBytes)
      await archive.#verify()
      return archive
    } catch (error) {
      archive.close()
      // The zip reader's own complaints: a path that leaves the folder, a false size, broken compression.
      throw error instanceof HostError ? error : refusal(`it is damaged or unsafe (${clip(messageOf(error), 300)}).`)
    }
  }

  private constructor(zip: ZipFile) {
    this.#zip = zip
  }

  has(sha256: string): boolean {
    return this.#byChecksum.has(sha256) || this.supplied.has(sha256)
  }

  async *content(sha256: string): AsyncIterable<Uint8Array> {
    const name = this.#byChecksum.get(sha256)
    const own = this.supplied.get(sha256)
    if (own)
      return yield* verified(createReadStream(own), { sha256 }, () => new HostError('conflict', `${own} has changed.`))
    if (name === undefined) throw new HostError('not_found', 'Its bytes were left out of the crate.')
    yield* this.#chunks(name)
  }

  async text(name: string): Promise<string> {
    if (this.#entry(name).uncompressedSize > maxDocumentBytes)
      throw new HostError('too_large', `The crate is refused: ${quoted(name)} is over ${maxDocumentBytes} bytes.`)
    return (await buffer(this.#chunks(name))).toString()
  }

  close(): void {
    this.#zip.close()
  }

  async #list(maxBytes: number): Promise<void> {
    if (this.#zip.entryCount > maxEntries)
      throw new HostError('too_large', `The crate is refused: it has over ${maxEntries} entries.`)
    let bytes = 0
    for await (const entry of this.#zip.eachEntry()) {
      const { fileName, externalFileAttributes, uncompressedSize } = entry
      const type = (externalFileAttributes >>> 16) & typeBits
      if (![0, regularFile, folder].includes(type)) throw refusal(`${quoted(fileName)} is a link or a special file.`)
      if (this.#entries.has(fileName)) throw refusal(`it holds ${quoted(fileName)} twice.`)
      if (!fileName.endsWith('/') || uncompressedSize > 0) this.#entries.set(fileName, entry)
      // The reader fails any entry that grows past the size that it declares.
      bytes += uncompressedSize
      if (bytes > maxBytes) {
        throw new HostError(
          'too_large',
          `The crate is refused: it unpacks to over ${maxBytes} bytes. If you trust it, raise --max-gib.`,
        )
      }
    }
  }

  async #verify(): Promise<void> {
    const listed = new Map<string, string>()
    for (const line of (await this.text(names.checksums)).split(/\r?\n/).filter(Boolean)) {
      const [, sha256, name] = /^([0-9a-f]{64}) [ *](?:\.\/)?(.+)$/.exec(line) ?? []
      if (!sha256 || !name || listed.has(name)) throw refusal(`${names.checksums} has a bad line: ${quoted(line)}.`)
      listed.set(name, sha256)
    }
    for (const name of [...listed.keys(), names.metadata]) this.#entry(name)
    const extra = [...this.#entries.keys()].find((name) => name !== names.checksums && !listed.has(name))
    if (extra !== undefined) throw refusal(`it holds ${quoted(extra)}, which ${names.checksums} does not list.`)

    for (const [name, sha256] of listed) {
      const found = await digestOf(this.#chunks(name)).catch((error) => {
        throw refusal(`${quoted(name)} is damaged, so its checksum fails (${clip(messageOf(error), 300)}).`)
      })
      if (found.sha256 !== sha256) throw refusal(`${quoted(name)} fails its checksum. It was changed or damaged.`)
      this.#byChecksum.set(sha256, name)
    }
  }

  #entry(name: string): Entry {
    const entry = this.#entries.get(name)
    if (!entry) throw refusal(`it lacks ${quoted(name)}.`)
    return entry
  }

  async *#chunks(name: string): AsyncIterable<Uint8Array> {
    yield* await this.#zip.openReadStreamPromise(this.#entry(name))
  }
}
