import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { maskedColumns } from '#sdk'
import type { Omission, Revert } from './records.ts'

export const branches = sqliteTable('session_branches', {
  branch_id: text().primaryKey(),
  session_id: text().notNull(),
  name: text().notNull(),
  from_checkpoint_id: text(),
  head_checkpoint_id: text(),
})

export const checkpoints = sqliteTable('session_checkpoints', {
  checkpoint_id: text().primaryKey(),
  session_id: text().notNull(),
  branch_id: text().notNull(),
  parent_checkpoint_id: text(),
  reason: text().notNull(),
  /** Names the copy that lists the checkpoint's files. */
  snapshot_sha256: text().notNull(),
  file_count: integer().notNull(),
  size_bytes: integer().notNull(),
  added_bytes: integer().notNull(),
  left_out: text({ mode: 'json' }).$type<Omission[]>().notNull(),
  incomplete: text(),
  created_at: integer().notNull(),
})

export const states = sqliteTable('session_states', {
  session_id: text().primaryKey(),
  /** Null until the first fork or revert. */
  branch_id: text(),
  branched_at: integer(),
  /** Set before a revert changes its first file, and cleared after its last. */
  revert: text({ mode: 'json' }).$type<Revert>(),
  crash_noticed_at: integer(),
})

export const masks = [
  maskedColumns(branches, ['name']),
  maskedColumns(checkpoints, ['reason', 'left_out', 'incomplete']),
]

export const migrations = [
  `CREATE TABLE session_branches (
     branch_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     name TEXT NOT NULL, from_checkpoint_id TEXT, head_checkpoint_id TEXT);
   CREATE INDEX session_branches_by_session ON session_branches (session_id);

   CREATE TABLE session_checkpoints (
     checkpoint_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     branch_id TEXT NOT NULL, parent_checkpoint_id TEXT, reason TEXT NOT NULL, snapshot_sha256 TEXT NOT NULL,
     file_count INTEGER NOT NULL, size_bytes INTEGER NOT NULL, added_bytes INTEGER NOT NULL,
     left_out TEXT NOT NULL, incomplete TEXT, created_at INTEGER NOT NULL);
   CREATE INDEX session_checkpoints_by_session ON session_checkpoints (session_id);

   CREATE TABLE session_states (
     session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
     branch_id TEXT, branched_at INTEGER, revert TEXT, crash_noticed_at INTEGER);`,
]
