import type { Secrets, Session } from '#sdk'
import type { MessageBody } from '../jupyter/wire.ts'

/** Masks known secrets in a cell's messages, even one that is printed a piece at a time. */
export class Masking {
  readonly #secrets: Secrets
  readonly #session: Session
  readonly #pass: (message: MessageBody) => void
  #held: { name: unknown; text: string } | undefined

  constructor(secrets: Secrets, session: Session, pass: (message: MessageBody) => void) {
    this.#secrets = secrets
    this.#session = session
    this.#pass = pass
  }

  add(message: MessageBody): void {
    const { type, content } = message
    if (type !== 'stream' || content.name !== this.#held?.name) this.flush()
    if (type === 'stream' && typeof content.text === 'string') {
      const { masked, rest } = this.#secrets.maskPiece(this.#session, (this.#held?.text ?? '') + content.text)
      this.#held = rest ? { name: content.name, text: rest } : undefined
      this.#pass({ type, content: { name: content.name, text: masked } })
    } else {
      // The pieces of a large output go only to a file, which masks them.
      this.#pass(type === 'labhost_piece' ? message : { type, content: this.#secrets.mask(this.#session, content) })
    }
  }

  flush(): void {
    if (this.#held) this.#pass({ type: 'stream', content: this.#held })
    this.#held = undefined
  }
}
