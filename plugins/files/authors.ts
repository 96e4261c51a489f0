import { hash } from 'node:crypto'
import { join } from 'node:path'
import { and, eq, gte, sql } from 'drizzle-orm'
import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import type { Database, Session } from '#sdk'
import type { FileAuthors } from './contract.ts'

const writes = sqliteTable('files_writes', {
  /** A path may spell out a secret, and nothing needs to read one back. */
  path_sha256: text().notNull(),
  session_id: text().notNull(),
  at: integer().notNull(),
})

export const migrations = [
  `CREATE TABLE files_writes (
     path_sha256 TEXT NOT NULL, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     at INTEGER NOT NULL, PRIMARY KEY (path_sha256, session_id)) WITHOUT ROWID;
   CREATE INDEX files_writes_by_session ON files_writes (session_id);`,
]

/** When each session last set out to change each file through the host. */
export class Authors implements FileAuthors {
  readonly #note
  readonly #find

  constructor(db: Database) {
    const [path_sha256, at] = [sql.placeholder('path_sha256'), sql.placeholder('at')]
    this.#note = db
      .insert(writes)
      .values({ path_sha256, session_id: sql.placeholder('session_id'), at })
      .onConflictDoUpdate({ target: [writes.path_sha256, writes.session_id], set: { at: sql`excluded.at` } })
      .prepare()
    this.#find = db
      .select({ session_id: writes.session_id })
      .from(writes)
      .where(and(eq(writes.path_sha256, path_sha256), gte(writes.at, at)))
      .prepare()
  }

  note(session: Session, realPath: string): void {
    this.#note.run({ path_sha256: hash('sha256', realPath), session_id: session.id, at: Date.now() })
  }

  since({ workspace }: Session, path: string, at: number): string[] {
    const path_sha256 = hash('sha256', join(workspace, path))
    return this.#find.all({ path_sha256, at }).map(({ session_id }) => session_id)
  }
}
