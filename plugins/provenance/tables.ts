import { integer, primaryKey, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import type { StepFacts } from './steps.ts'

/** A row is either a cell's, as its kernel reported it, or a call's, as the host saw it. */
export const uses = sqliteTable('provenance_uses', {
  id: integer().primaryKey(),
  session_id: text().notNull(),
  frame_id: text().notNull(),
  generation: integer(),
  cell_id: text(),
  call_id: text(),
  /** Null for a call's, and for those that 0.1.0 stored. */
  step: integer(),
  access: text({ enum: ['read', 'write'] }).notNull(),
  path: text().notNull(),
  /** Also null for a write that removed the file. */
  stamp: text(),
  is_certain: integer({ mode: 'boolean' }).notNull(),
  /** A write that only moved the file or added to it. */
  keeps_content: integer({ mode: 'boolean' }).notNull(),
  /** A write that put content back, or brought it from another session. */
  is_copy: integer({ mode: 'boolean' }).notNull(),
  at: integer().notNull(),
})
export type Use = typeof uses.$inferSelect

export const steps = sqliteTable(
  'provenance_steps',
  {
    frame_id: text().notNull(),
    id: integer().notNull(),
    session_id: text().notNull(),
    cell_id: text().notNull(),
    code: text(),
    facts: text({ mode: 'json' }).$type<StepFacts>().notNull(),
  },
  (table) => [primaryKey({ columns: [table.frame_id, table.id] })],
)

export const migrations = [
  // It takes over the kernel's table, which a new store lacks if the config lists the kernel after this plugin.
  `CREATE TABLE provenance_uses (
     id INTEGER PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     frame_id TEXT NOT NULL, generation INTEGER, cell_id TEXT, call_id TEXT, access TEXT NOT NULL,
     path TEXT NOT NULL, stamp TEXT, is_certain INTEGER NOT NULL, keeps_content INTEGER NOT NULL,
     is_copy INTEGER NOT NULL, at INTEGER NOT NULL);

   CREATE TABLE IF NOT EXISTS kernel_file_uses (
     id, session_id, frame_id, generation, cell_id, access, path, stamp, is_certain, at);
   INSERT INTO provenance_uses
     SELECT id, session_id, frame_id, generation, cell_id, NULL, access, path, stamp, is_certain, 0, 0, at
     FROM kernel_file_uses;
   DROP TABLE kernel_file_uses;

   CREATE INDEX provenance_uses_by_kernel ON provenance_uses (session_id, frame_id, generation, access);
   CREATE INDEX provenance_reads ON provenance_uses (frame_id, generation, path, stamp) WHERE access = 'read';
   CREATE INDEX provenance_writes ON provenance_uses (session_id) WHERE access = 'write';
   CREATE INDEX provenance_writes_by_path ON provenance_uses (session_id, path, stamp) WHERE access = 'write';`,
  `ALTER TABLE provenance_uses ADD step INTEGER;
   DROP INDEX provenance_reads;
   CREATE INDEX provenance_reads ON provenance_uses (frame_id, step) WHERE access = 'read';
   CREATE INDEX provenance_writes_by_stamp ON provenance_uses (stamp) WHERE access = 'write';
   CREATE TABLE provenance_steps (
     frame_id TEXT NOT NULL, id INTEGER NOT NULL, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     cell_id TEXT NOT NULL, code TEXT, facts TEXT NOT NULL, PRIMARY KEY (frame_id, id));
   CREATE INDEX provenance_steps_by_session ON provenance_steps (session_id);`,
]
