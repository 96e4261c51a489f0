import { sqliteTable, text } from 'drizzle-orm/sqlite-core'

/** Each session's latest. It is stored before it is started. */
export const allocations = sqliteTable('remote_allocations', {
  session_id: text().primaryKey(),
  /** Names its folder, its socket and its job. */
  id: text().notNull(),
  /** Set once it is known to be over. It completes "variables lost: …". */
  ended_because: text(),
})

export const migrations = [
  `CREATE TABLE remote_allocations (
     session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, id TEXT NOT NULL, ended_because TEXT);`,
]
