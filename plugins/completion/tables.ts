import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { maskedColumns } from '#sdk'
import type { Submission } from './contract.ts'

export const submissions = sqliteTable('completion_submissions', {
  submission_id: text().primaryKey(),
  session_id: text().notNull(),
  frame_id: text().notNull(),
  task_status: text().$type<Submission['task_status']>().notNull(),
  output: text({ mode: 'json' }).notNull(),
  completion_bullets: text({ mode: 'json' }).$type<string[]>().notNull(),
  unverified_reason: text(),
  code_evidence: text({ mode: 'json' }).$type<Submission['code_evidence']>(),
  submitted_at: integer().notNull(),
  /** Its files have yet to be checked again, at the end of the cell that submitted it. */
  is_unconfirmed: integer({ mode: 'boolean' }).notNull(),
  withdrawn_reason: text(),
})

export const masks = [
  maskedColumns(submissions, [
    'output',
    'completion_bullets',
    'unverified_reason',
    'code_evidence',
    'withdrawn_reason',
  ]),
]

export const migrations = [
  `CREATE TABLE completion_submissions (
     submission_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     frame_id TEXT NOT NULL, task_status TEXT NOT NULL, output TEXT NOT NULL, completion_bullets TEXT NOT NULL,
     unverified_reason TEXT, code_evidence TEXT, submitted_at INTEGER NOT NULL,
     is_unconfirmed INTEGER NOT NULL, withdrawn_reason TEXT);
   CREATE INDEX completion_submissions_by_frame ON completion_submissions (session_id, frame_id);`,
]
