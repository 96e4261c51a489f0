import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import type { Origin } from 'labhost/plugins/provenance/contract'
import { maskedColumns } from '#sdk'
import type { RemoteJob, Retrieval } from './contract.ts'
import type { Basis, UnresolvedInput } from './methods/lineage.ts'

/** An artifact is no more than the versions that share its id. */
export const versions = sqliteTable('data_versions', {
  version_id: text().primaryKey(),
  artifact_id: text().notNull(),
  number: integer().notNull(),
  session_id: text().notNull(),
  frame_id: text().notNull(),
  filename: text().notNull(),
  content_type: text().notNull(),
  size_bytes: integer().notNull(),
  checksum: text().notNull(),
  has_snapshot: integer({ mode: 'boolean' }).notNull(),
  path: text(),
  /** The `fileStamp` with which that path held these bytes. */
  stamp: text(),
  priority: integer().notNull(),
  producing_cell_id: text(),
  producer_inferred: integer({ mode: 'boolean' }).notNull(),
  /** Where in the log of steps its making ends. */
  origin: text({ mode: 'json' }).$type<Origin>(),
  /** Its inputs are all that its kernel had read, as 0.1.0 stored them. */
  is_inferred: integer({ mode: 'boolean' }).notNull(),
  source: text({ mode: 'json' }),
  unresolved_inputs: text({ mode: 'json' }).$type<UnresolvedInput[]>().notNull(),
  created_at: integer().notNull(),
})
export type VersionRow = typeof versions.$inferSelect

/** An edge belongs to the session of its `version_id`. The input may be a sibling session's, and may be gone. */
export const edges = sqliteTable('data_edges', {
  version_id: text().notNull(),
  input_version_id: text().notNull(),
  session_id: text().notNull(),
  basis: text().$type<Basis>().notNull(),
})

/** What reached a kernel other than through a workspace file. */
export const receipts = sqliteTable('data_receipts', {
  id: integer().primaryKey(),
  session_id: text().notNull(),
  frame_id: text().notNull(),
  /** Null if it came to no kernel. */
  generation: integer(),
  cell_id: text(),
  retrieval: text({ mode: 'json' }).$type<Retrieval>(),
  remote_job: text({ mode: 'json' }).$type<RemoteJob>(),
  version_ids: text({ mode: 'json' }).$type<readonly string[]>().notNull(),
  at: integer().notNull(),
})
export type Receipt = typeof receipts.$inferSelect

export const citations = sqliteTable('data_citations', {
  version_id: text().notNull(),
  receipt_id: integer().notNull(),
  inferred: integer({ mode: 'boolean' }).notNull(),
})

/** The copies in sessions' handout folders. */
export const copies = sqliteTable('data_copies', {
  version_id: text().primaryKey(),
  session_id: text().notNull(),
  file: text().notNull(),
  size_bytes: integer().notNull(),
  /** Null until the copy is whole. */
  stamp: text(),
  /** The host process that handed it out. */
  pid: integer().notNull(),
  /** The generation of each frame's kernel that was given the path, or null if it was asked for from outside. */
  holders: text({ mode: 'json' }).$type<Record<string, number | null>>().notNull(),
})

export const masks = [
  maskedColumns(versions, ['filename', 'content_type', 'path', 'origin', 'source', 'unresolved_inputs']),
  maskedColumns(receipts, ['retrieval', 'remote_job']),
]

export const migrations = [
  `CREATE TABLE data_versions (
     version_id TEXT PRIMARY KEY, artifact_id TEXT NOT NULL, number INTEGER NOT NULL,
     session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, frame_id TEXT NOT NULL,
     filename TEXT NOT NULL, content_type TEXT NOT NULL, size_bytes INTEGER NOT NULL, checksum TEXT NOT NULL,
     has_snapshot INTEGER NOT NULL, path TEXT, stamp TEXT, priority INTEGER NOT NULL,
     producing_cell_id TEXT, producer_inferred INTEGER NOT NULL, source TEXT,
     unresolved_inputs TEXT NOT NULL, created_at INTEGER NOT NULL);
   CREATE UNIQUE INDEX data_versions_by_artifact ON data_versions (artifact_id, number);
   CREATE INDEX data_versions_by_filename ON data_versions (session_id, filename);
   CREATE INDEX data_versions_by_path ON data_versions (session_id, path);
   CREATE INDEX data_versions_by_checksum ON data_versions (checksum);

   CREATE TABLE data_edges (
     version_id TEXT NOT NULL, input_version_id TEXT NOT NULL,
     session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, basis TEXT NOT NULL);
   CREATE INDEX data_edges_up ON data_edges (session_id, version_id);
   CREATE INDEX data_edges_down ON data_edges (session_id, input_version_id);

   CREATE TABLE data_receipts (
     id INTEGER PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     frame_id TEXT NOT NULL, generation INTEGER, cell_id TEXT, retrieval TEXT, remote_job TEXT,
     version_ids TEXT NOT NULL, at INTEGER NOT NULL);
   CREATE INDEX data_receipts_by_kernel ON data_receipts (session_id, frame_id, generation);

   CREATE TABLE data_citations (
     version_id TEXT NOT NULL REFERENCES data_versions ON DELETE CASCADE, receipt_id INTEGER NOT NULL,
     inferred INTEGER NOT NULL, PRIMARY KEY (version_id, receipt_id)) WITHOUT ROWID;

   CREATE TABLE data_copies (
     version_id TEXT PRIMARY KEY REFERENCES data_versions ON DELETE CASCADE, session_id TEXT NOT NULL,
     file TEXT NOT NULL, size_bytes INTEGER NOT NULL, stamp TEXT, pid INTEGER NOT NULL, holders TEXT NOT NULL);`,

  "CREATE INDEX data_edges_across ON data_edges (input_version_id) WHERE basis = 'materialised';",
  `ALTER TABLE data_versions ADD origin TEXT;
   ALTER TABLE data_versions ADD is_inferred INTEGER NOT NULL DEFAULT 1;`,
]
