import { addAbortListener } from 'node:events'
import { and, eq } from 'drizzle-orm'
import { getOrSet } from '#lib/maps'
import { HostError, type Listener } from '#sdk'
import type { Store } from '../store/open.ts'
import { grantedDomains, rules, sessions } from '../store/tables.ts'

type Row = Pick<typeof sessions.$inferSelect, 'id' | 'had_client'>

export interface Attachment extends Pick<Listener, 'clientId' | 'left'>, Partial<Pick<Listener, 'send'>> {
  surface: string
  /** It is refused if another client of its surface is there. */
  isAlone?: boolean
}

/**
 * The clients at work in this process's sessions. A session outlasts them, but what a person allowed
 * "for the session" was meant for the conversation, so it ends when one leaves.
 */
export class Attachments {
  readonly #db: Store
  readonly #bySession = new Map<string, Set<Attachment>>()

  constructor(db: Store) {
    this.#db = db
  }

  has(id: string): boolean {
    return this.#bySession.has(id)
  }

  listeners(id: string): Listener[] {
    return [...(this.#bySession.get(id) ?? [])].filter((each): each is Attachment & Listener => !!each.send)
  }

  attach(row: Row, attachment: Attachment): void {
    const { id, had_client } = row
    const isRival = ({ surface, clientId }: Attachment): boolean =>
      surface === attachment.surface && clientId !== attachment.clientId
    if (attachment.isAlone && [...(this.#bySession.get(id) ?? [])].some(isRival))
      throw new HostError('conflict', `Another ${attachment.surface} client is at work in ${id}.`)
    // On a full disk, the client may have come to stop a cell.
    this.#db.room.urgently(() => {
      // An answer may have come after the last client left.
      if (!this.has(id)) this.expire(row)
      if (!had_client) this.#db.update(sessions).set({ had_client: true }).where(eq(sessions.id, id)).run()
    })
    getOrSet(this.#bySession, id, () => new Set()).add(attachment)
    addAbortListener(attachment.left, () => this.#detach(id, attachment))
  }

  /** Ends what was allowed for the session, if it was for a client. Denials stay. */
  expire({ id, had_client }: Row): void {
    if (!had_client) return
    const isAllowed = and(eq(rules.scope, 'session'), eq(rules.scope_id, id), eq(rules.decision, 'allow'))
    this.#db.delete(rules).where(isAllowed).run()
    this.#db.delete(grantedDomains).where(eq(grantedDomains.session_id, id)).run()
  }

  detachAll(): void {
    for (const [id, attached] of this.#bySession) for (const attachment of attached) this.#detach(id, attachment)
  }

  #detach(id: string, attachment: Attachment): void {
    const attached = this.#bySession.get(id)
    if (!attached?.delete(attachment)) return
    if (attached.size === 0) this.#bySession.delete(id)
    this.#db.room.promptly(() => this.expire({ id, had_client: true }))
  }
}
