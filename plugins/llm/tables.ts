import { sql } from 'drizzle-orm'
import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { maskedColumns } from '#sdk'
import type { Ending } from './batch.ts'
import type { PartialBatch } from './methods.ts'

export const usage = sqliteTable('llm_usage', {
  session_id: text().notNull(),
  model: text().notNull(),
  requests: integer().notNull(),
  input_tokens: integer().notNull(),
  output_tokens: integer().notNull(),
  estimated_requests: integer().notNull(),
})

export const partialBatches = sqliteTable('llm_partial_batches', {
  batch_id: text().primaryKey(),
  session_id: text().notNull(),
  frame_id: text().notNull(),
  answers: text({ mode: 'json' }).$type<PartialBatch['answers']>().notNull(),
  errors: text({ mode: 'json' }).$type<PartialBatch['errors']>().notNull(),
  cut_short: text({ mode: 'json' }).$type<PartialBatch['cut_short']>().notNull(),
})

/** The batches that are running, or were when their host died. */
export const openBatches = sqliteTable('llm_open_batches', {
  batch_id: text().primaryKey(),
  session_id: text().notNull(),
  frame_id: text().notNull(),
  size: integer().notNull(),
})

export const endings = sqliteTable('llm_batch_endings', {
  batch_id: text().notNull(),
  position: integer().notNull(),
  ending: text({ mode: 'json' }).$type<Ending>().notNull(),
})

export const masks = [
  maskedColumns(partialBatches, ['answers', 'errors']),
  maskedColumns(
    endings,
    ['ending'],
    ({ id }) => sql`batch_id IN (SELECT batch_id FROM ${openBatches} WHERE session_id = ${id})`,
  ),
]

export const migrations = [
  `CREATE TABLE llm_usage (
     session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, model TEXT NOT NULL,
     requests INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
     estimated_requests INTEGER NOT NULL, PRIMARY KEY (session_id, model));

   CREATE TABLE llm_partial_batches (
     batch_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     frame_id TEXT NOT NULL, answers TEXT NOT NULL, errors TEXT NOT NULL, cut_short TEXT NOT NULL);
   CREATE INDEX llm_partial_batches_by_session ON llm_partial_batches (session_id);`,

  `CREATE TABLE llm_open_batches (
     batch_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     frame_id TEXT NOT NULL, size INTEGER NOT NULL);

   CREATE TABLE llm_batch_endings (
     batch_id TEXT NOT NULL REFERENCES llm_open_batches ON DELETE CASCADE, position INTEGER NOT NULL,
     ending TEXT NOT NULL, PRIMARY KEY (batch_id, position));`,
]
