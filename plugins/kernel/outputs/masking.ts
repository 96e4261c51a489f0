import type { Secrets, Session } from '#sdk'
import type { Message } from '../jupyter/wire.ts'

/** Masks known secrets in a cell's messages, even one that is printed a piece at a time. */
export class Masking {
  readonly #secrets: Secrets
  readonly #session: Session
  readonly #pass: (message: Message) => void
  #held: { name: unknown; text: string } | undefined

  constructor(secrets: Secrets, session: Session, pass: (message: Message) => void) {
    this.#secrets = secrets
    this.#session = session
    this.#pass = pass
  }

  add(message: Message): void {
    const { type, content } = message
    if (type !== 'stream' || content.name !== this.#held?.name) this.flush()
    if (type === 'stream' && typeof content.text === 'string') {
      const text = this.#secrets.mask(this.#session, (this.#held?.text ?? '') + content.text)
      const safe = text.length - this.#secrets.unfinishedLength(this.#session, text)
      this.#held = safe < text.length ? { name: content.name, text: text.slice(safe) } : undefined
      this.#pass({ ...message, content: { name: content.name, text: text.slice(0, safe) } })
    } else {
      // The pieces of a large output go only to a file, which masks them.
      this.#pass(
        type === 'labhost_piece' ? message : { ...message, content: this.#secrets.mask(this.#session, content) },
      )
    }
  }

  flush(): void {
    if (this.#held) this.#pass({ type: 'stream', parentId: undefined, content: this.#held })
    this.#held = undefined
  }
}
