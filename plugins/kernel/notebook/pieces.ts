import { orElse } from '#lib/or-else'
import type { MessageBody } from '../jupyter/wire.ts'
import { Piece } from '../outputs/output.ts'

/** Beyond this, a notebook gets the preview that a stored cell has. */
const maxChars = 200_000_000

/** Puts together again an output that the kernel sent in pieces. */
export class Pieces {
  #texts = new Map<string, string>()
  #chars = 0

  add(content: unknown): void {
    const { mime, text } = Piece.safeParse(content).data ?? {}
    if (mime === undefined || text === undefined) return
    this.#chars += text.length
    if (this.#chars <= maxChars) this.#texts.set(mime, (this.#texts.get(mime) ?? '') + text)
  }

  restore({ type, content: { labhost_pieces, ...content } }: MessageBody): MessageBody {
    if (labhost_pieces === undefined) return { type, content }
    const whole = [...this.#texts].map(([mime, text]) => [
      mime,
      mime.endsWith('json') ? (orElse(() => JSON.parse(text)) ?? text) : text,
    ])
    const data = this.#chars <= maxChars ? Object.fromEntries(whole) : content.data
    this.#texts = new Map()
    this.#chars = 0
    return { type, content: { ...content, data } }
  }
}
