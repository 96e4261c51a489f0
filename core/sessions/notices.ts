import { and, eq, sql } from 'drizzle-orm'
import type { Caller, Database, Notice } from '#sdk'
import { waitingNotices } from '../store/tables.ts'

type Reader = (typeof waitingNotices.$inferSelect)['reader']

/**
 * What a session must hear of work that was not its own, kept in the store since another process may hold it.
 * A direct caller may pay no heed to notices, so the next cell is told even if one was.
 */
export class WaitingNotices {
  readonly #db: Database
  readonly #waiting

  constructor(db: Database) {
    const { session_id, reader, kind, message } = waitingNotices
    this.#db = db
    this.#waiting = db
      .select({ kind, message })
      .from(waitingNotices)
      .where(and(eq(session_id, sql.placeholder('session')), eq(reader, sql.placeholder('reader'))))
      .orderBy(sql`rowid`)
      .prepare()
  }

  add(session_id: string, notice: Notice): void {
    const rows = waitingNotices.reader.enumValues.map((reader) => ({ session_id, reader, ...notice }))
    this.#db.insert(waitingNotices).values(rows).run()
  }

  /** Hands them to a caller that listens. A child agent is left out, since it could keep them from its parent. */
  deliver({ session, frameId, generation, isViewing, onNotice }: Caller): void {
    if (!onNotice || isViewing || frameId !== session.id) return
    const reader: Reader = generation === undefined ? 'call' : 'cell'
    const notices = this.#waiting.all({ session: session.id, reader })
    for (const notice of notices) onNotice(notice)
    if (notices.length > 0) this.#forget(session.id, reader, notices)
  }

  #forget(sessionId: string, by: Reader, notices: Notice[]): void {
    const { session_id, reader, message } = waitingNotices
    const isHeard = and(eq(session_id, sessionId), by === 'call' ? eq(reader, by) : undefined)
    try {
      for (const notice of notices)
        this.#db
          .delete(waitingNotices)
          .where(and(isHeard, eq(message, notice.message)))
          .run()
    } catch {
      // With the disk full they are told again, which is better than failing the call.
    }
  }
}
