import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import type { Cell } from './contract.ts'

export const cells = sqliteTable('kernel_cells', {
  cell_id: text().primaryKey(),
  session_id: text().notNull(),
  frame_id: text().notNull(),
  status: text().$type<Cell['status']>().notNull(),
  execution_count: integer(),
  generation: integer(),
  truncated: integer({ mode: 'boolean' }).notNull(),
  created_at: integer().notNull(),
  updated_at: integer().notNull(),
  code: text().notNull(),
  notices: text({ mode: 'json' }).$type<Cell['notices']>().notNull(),
  files_written: text({ mode: 'json' }).$type<Cell['files_written']>().notNull(),
  outputs: text({ mode: 'json' }).$type<Cell['outputs']>().notNull(),
  language: text().notNull().default('python'),
  ran_by: text({ mode: 'json' }).$type<Cell['ran_by']>(),
})

/** Where each updatable display stands in a finished cell. */
export const displays = sqliteTable('kernel_displays', {
  frame_id: text().notNull(),
  display_id: text().notNull(),
  cell_id: text().notNull(),
  position: integer().notNull(),
})

export const generations = sqliteTable('kernel_generations', {
  frame_id: text().primaryKey(),
  generation: integer().notNull(),
})

export const migrations = [
  `CREATE TABLE kernel_cells (
     cell_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     frame_id TEXT NOT NULL, status TEXT NOT NULL, execution_count INTEGER, generation INTEGER,
     truncated INTEGER NOT NULL, created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL,
     code TEXT NOT NULL, notices TEXT NOT NULL, files_written TEXT NOT NULL, outputs TEXT NOT NULL);
   CREATE INDEX kernel_cells_by_session ON kernel_cells (session_id);

   CREATE TABLE kernel_displays (
     frame_id TEXT NOT NULL REFERENCES frames ON DELETE CASCADE, display_id TEXT NOT NULL,
     cell_id TEXT NOT NULL, position INTEGER NOT NULL);
   CREATE INDEX kernel_displays_by_id ON kernel_displays (frame_id, display_id);

   CREATE TABLE kernel_generations (
     frame_id TEXT PRIMARY KEY REFERENCES frames ON DELETE CASCADE, generation INTEGER NOT NULL);`,

  // The provenance plugin takes this table over.
  `CREATE TABLE kernel_file_uses (
     id INTEGER PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     frame_id TEXT NOT NULL, generation INTEGER NOT NULL, cell_id TEXT NOT NULL, access TEXT NOT NULL,
     path TEXT NOT NULL, stamp TEXT, is_certain INTEGER NOT NULL, at INTEGER NOT NULL);
   CREATE INDEX kernel_file_uses_by_path ON kernel_file_uses (session_id, path);
   CREATE INDEX kernel_file_uses_by_kernel ON kernel_file_uses (session_id, frame_id, generation, access);
   CREATE UNIQUE INDEX kernel_file_reads ON kernel_file_uses (frame_id, generation, path, stamp) WHERE access = 'read';`,

  // A host whose disk was full could let go of a session without storing how its cells had ended.
  `UPDATE kernel_cells
   SET status = 'lost', notices = json_insert(notices, '$[#]', json_object('kind', 'lost', 'message',
     'The end of this cell could not be stored. Its outputs may be incomplete, and its variables are lost.'))
   WHERE status IN ('queued', 'running', 'awaiting_approval')
     AND session_id IN (SELECT id FROM sessions WHERE owner IS NULL);`,

  `ALTER TABLE kernel_cells ADD language TEXT NOT NULL DEFAULT 'python';
   ALTER TABLE kernel_cells ADD ran_by TEXT;`,
]
