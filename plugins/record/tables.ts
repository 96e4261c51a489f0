import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { jsonColumn, maskedColumns } from '#sdk'

/** The tape. `store.ts` says what each kind of entry holds. */
export const entries = sqliteTable('record_entries', {
  id: integer().primaryKey(),
  session_id: text().notNull(),
  kind: text().notNull(),
  body: jsonColumn().notNull(),
})

/** The sessions that have been given a credential. */
export const secretHolders = sqliteTable('record_secret_holders', { session_id: text().primaryKey() })

/** Whether a stored file's bytes hold one of its session's credentials. */
export const verdicts = sqliteTable('record_verdicts', {
  session_id: text().notNull(),
  checksum: text().notNull(),
  holds_secret: integer({ mode: 'boolean' }).notNull(),
  /** The archives in it were searched too. */
  looked_inside: integer({ mode: 'boolean' }).notNull(),
})

export const masks = [maskedColumns(entries, ['body'])]

export const migrations = [
  `CREATE TABLE record_entries (
     id INTEGER PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     kind TEXT NOT NULL, body TEXT NOT NULL);
   CREATE INDEX record_entries_by_session ON record_entries (session_id, kind);

   CREATE TABLE record_secret_holders (session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE);

   CREATE TABLE record_verdicts (
     session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, checksum TEXT NOT NULL,
     holds_secret INTEGER NOT NULL, PRIMARY KEY (session_id, checksum));`,

  'ALTER TABLE record_verdicts ADD looked_inside INTEGER NOT NULL DEFAULT 0;',
]
