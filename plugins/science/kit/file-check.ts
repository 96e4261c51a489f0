import { EndCheck } from '#lib/end-check/end-check'
import { HostError, messageOf } from '#sdk'
import type { WantedFile } from './download.ts'
import { failure } from './failures.ts'
import type { Retrieval } from './retrieval.ts'
import type { Incoming } from './transport.ts'

/** How much of each end of a file is compared with its format. */
const edgeBytes = 65_536

/** Checks, as a download passes, that it is the format that was asked for, and all of it. */
export class FileCheck {
  readonly #wanted: WantedFile
  readonly #end: EndCheck
  /** Asks the upstream how long a sequence is. */
  readonly #lookups: Retrieval
  #head = Buffer.alloc(0)
  #tail = Buffer.alloc(0)
  #size = 0
  #letters = 0

  constructor(wanted: WantedFile, headers: Incoming['headers'], lookups: Retrieval) {
    this.#wanted = wanted
    this.#end = new EndCheck(headers, wanted.format)
    this.#lookups = lookups
  }

  get head(): string {
    return this.#head.toString()
  }

  get warnings(): string[] {
    return this.#end.warnings
  }

  async *watch(chunks: AsyncIterable<Uint8Array>, maxBytes: number): AsyncIterable<Uint8Array> {
    const { id, format, download } = this.#wanted
    for await (const chunk of this.#end.watch(chunks, () => this.#cutShort())) {
      this.#size += chunk.length
      if (this.#size > maxBytes) {
        throw new HostError('too_large', `The file is over ${maxBytes} bytes. Raise options.science.downloadBytes.`)
      }
      if (this.#head.length < edgeBytes) this.#head = Buffer.concat([this.#head, chunk])
      this.#tail = Buffer.concat([this.#tail, chunk]).subarray(-edgeBytes)
      if (download.sequenceLength && !this.#end.isConfirmed)
        this.#letters += countLetters(Buffer.from(chunk).toString())
      yield chunk
    }
    if (this.#size === 0)
      throw this.#refusal(`an empty file for ${id}`, 'The entry may be obsolete: check it with science.fetch.')
    if (!download.begins.test(this.head)) throw this.#refusal(`something other than ${format}, perhaps an error page`)
    if (download.ends) this.#checkEnd(download.ends)
    if (!this.#end.isConfirmed) await this.#checkLength()
  }

  #checkEnd(ends: RegExp): void {
    const tail = this.#tail.toString()
    const found = ends.exec(tail)
    if (!found) throw this.#cutShort()
    // What follows the mark may itself have been cut.
    if (tail.slice(found.index + found[0].length).trim() === '') this.#end.isConfirmed = true
  }

  async #checkLength(): Promise<void> {
    const { id, download, query = {} } = this.#wanted
    const { request, warn } = this.#lookups
    const expected = await download.sequenceLength?.({ id, request, query }).catch((error) => {
      warn(`The length of ${id} could not be looked up. ${messageOf(error)}`)
    })
    if (!expected) return
    const residues = this.#letters - countLetters(this.head.split('\n', 1).join())
    if (residues < expected) throw this.#refusal(`only part of the sequence (${residues} of ${expected} residues)`)
    this.#end.isConfirmed = residues === expected
  }

  #cutShort(): HostError {
    return this.#refusal(`only part of the ${this.#wanted.format} file`)
  }

  #refusal(what: string, remedy = 'Try again later.'): HostError {
    const message = `${this.#wanted.connector.source} sent ${what}, so nothing was saved. ${remedy}`
    return failure('upstream_error', message, { isTransient: this.#size > 0 })
  }
}

function countLetters(text: string): number {
  return text.replace(/[^A-Za-z*]+/g, '').length
}
