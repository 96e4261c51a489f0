import { lstatSync } from 'node:fs'
import { resolve } from 'node:path'
import { and, eq, gte } from 'drizzle-orm'
import { integer, real, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import type { Database, Session } from '#sdk'
import type { HostWrite } from './contract.ts'

const log = sqliteTable('files_write_log', {
  session_id: text().notNull(),
  ino: real().notNull(),
  size: integer().notNull(),
  mtimeMs: real('mtime_ms').notNull(),
  isCopy: integer('is_copy', { mode: 'boolean' }).notNull(),
  at: integer().notNull(),
})

export const writeLogMigration = `CREATE TABLE files_write_log (
  session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, ino REAL NOT NULL, size INTEGER NOT NULL,
  mtime_ms REAL NOT NULL, is_copy INTEGER NOT NULL, at INTEGER NOT NULL,
  PRIMARY KEY (session_id, ino, mtime_ms)) WITHOUT ROWID;`

/** The state in which the host left each file that it wrote for a session. It has no paths, so it follows a rename. */
export class WriteLog {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  /** Returns `written`, to pass it on. */
  add<Result extends { path: string }>(session: Session, written: Result, isCopy = false): Result {
    const stats = lstatSync(resolve(session.workspace, written.path), { throwIfNoEntry: false })
    if (!stats) return written
    const state = { size: stats.size, isCopy, at: Date.now() }
    this.#db
      .insert(log)
      .values({ session_id: session.id, ino: stats.ino, mtimeMs: stats.mtimeMs, ...state })
      .onConflictDoUpdate({ target: [log.session_id, log.ino, log.mtimeMs], set: state })
      .run()
    return written
  }

  of(sessionId: string, since: number): HostWrite[] {
    return this.#db
      .select()
      .from(log)
      .where(and(eq(log.session_id, sessionId), gte(log.at, since)))
      .all()
  }
}
