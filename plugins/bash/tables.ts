import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { maskedColumns } from '#sdk'
import { runStatuses } from './contract.ts'

export const receipts = sqliteTable('bash_receipts', {
  receipt_id: text().primaryKey(),
  session_id: text().notNull(),
  frame_id: text().notNull(),
  action_id: text().notNull(),
  generation: integer().notNull(),
  command: text().notNull(),
  command_sha256: text().notNull(),
  workdir: text().notNull(),
  status: text({ enum: runStatuses }).notNull(),
  exit_code: integer(),
  stdout_sha256: text().notNull(),
  stderr_sha256: text().notNull(),
  stdout_preview: text().notNull(),
  stderr_preview: text().notNull(),
  created_at: integer().notNull(),
})

export const masks = [maskedColumns(receipts, ['command', 'workdir', 'stdout_preview', 'stderr_preview'])]

export const migrations = [
  `CREATE TABLE bash_receipts (
     receipt_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     frame_id TEXT NOT NULL, action_id TEXT NOT NULL, generation INTEGER NOT NULL,
     command TEXT NOT NULL, command_sha256 TEXT NOT NULL, workdir TEXT NOT NULL, status TEXT NOT NULL,
     exit_code INTEGER, stdout_sha256 TEXT NOT NULL, stderr_sha256 TEXT NOT NULL,
     stdout_preview TEXT NOT NULL, stderr_preview TEXT NOT NULL, created_at INTEGER NOT NULL);
   CREATE INDEX bash_receipts_by_action ON bash_receipts (session_id, action_id);`,
]
