import { and, eq } from 'drizzle-orm'
import type { Store } from '../store/open.ts'
import { grantedDomains, rules, sessions } from '../store/tables.ts'

type Row = Pick<typeof sessions.$inferSelect, 'id' | 'had_client'>

/**
 * The clients at work in this process's sessions. A session outlasts them, but what a person allowed
 * "for the session" was meant for the conversation, so it ends when one leaves.
 */
export class Attachments {
  readonly #db: Store
  readonly #counts = new Map<string, number>()

  constructor(db: Store) {
    this.#db = db
  }

  has(id: string): boolean {
    return this.#counts.has(id)
  }

  /** The returned function says that the client has left. */
  attach(row: Row): () => void {
    const { id, had_client } = row
    // On a full disk, the client may have come to stop a cell.
    this.#db.room.urgently(() => {
      // An answer may have come after the last client left.
      if (!this.has(id)) this.expire(row)
      if (!had_client) this.#db.update(sessions).set({ had_client: true }).where(eq(sessions.id, id)).run()
    })
    this.#counts.set(id, (this.#counts.get(id) ?? 0) + 1)
    return () => this.#detach(id)
  }

  /** Ends what was allowed for the session, if it was for a client. Denials stay. */
  expire({ id, had_client }: Row): void {
    if (!had_client) return
    const isAllowed = and(eq(rules.scope, 'session'), eq(rules.scope_id, id), eq(rules.decision, 'allow'))
    this.#db.delete(rules).where(isAllowed).run()
    this.#db.delete(grantedDomains).where(eq(grantedDomains.session_id, id)).run()
  }

  detachAll(): void {
    for (const id of this.#counts.keys()) this.#detach(id)
    this.#counts.clear()
  }

  #detach(id: string): void {
    const count = this.#counts.get(id)
    if (count === undefined) return
    if (count > 1) this.#counts.set(id, count - 1)
    else this.#counts.delete(id)
    this.#db.room.promptly(() => this.expire({ id, had_client: true }))
  }
}
