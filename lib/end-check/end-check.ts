import { endBytes, judgeEnds } from './formats.ts'
import { type Reader, readerFor } from './readers.ts'

interface Headers {
  get(name: string): string | null
}

/**
 * A body with no length and no chunks ends when its connection closes, so a broken connection looks like its end.
 * This checks such a body against its format. The HTTP client has checked any other.
 */
export class EndCheck {
  /** Once the body has been read: whether anything showed that all of it came. */
  isConfirmed: boolean
  readonly #label: string

  /** `name` is the file's or the URL's, as a hint of the format. */
  constructor(headers: Headers, name: string) {
    this.isConfirmed = headers.get('content-length') !== null || /chunked/i.test(headers.get('transfer-encoding') ?? '')
    this.#label = `${name} ${headers.get('content-type')}`
  }

  /** The same body, which throws in place of ending if it was cut short. */
  watch(body: AsyncIterable<Uint8Array>, failure: () => Error): AsyncIterable<Uint8Array> {
    return this.isConfirmed ? body : this.#judged(body, failure)
  }

  /** What to tell the caller, once the body has been read. */
  get warnings(): string[] {
    if (this.isConfirmed) return []
    return ['The server gave no length, so it could not be checked that all of the content came. It may be cut short.']
  }

  async *#judged(body: AsyncIterable<Uint8Array>, failure: () => Error): AsyncIterable<Uint8Array> {
    let head = Buffer.alloc(0)
    let tail = Buffer.alloc(0)
    let size = 0
    let reader: Reader | undefined
    for await (const chunk of body) {
      size += chunk.length
      tail = Buffer.concat([tail, chunk]).subarray(-endBytes)
      if (reader) await reader.take(chunk)
      else if (head.length < endBytes) {
        head = Buffer.concat([head, chunk])
        reader = readerFor(head.toString('latin1'), this.#label)
        await reader?.take(head)
      }
      yield chunk
    }
    const ends = { head: head.toString('latin1'), tail: tail.toString('latin1'), size }
    const verdict = reader ? await reader.judge(ends) : judgeEnds(ends)
    if (verdict === 'cut') throw failure()
    this.isConfirmed = verdict === 'whole'
  }
}
