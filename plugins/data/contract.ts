import { type Call, type Database, defineExtensionPoint, defineService, type Session, z } from '#sdk'

/** One immutable state of an artifact. */
export const Version = z.object({
  artifact_id: z.string(),
  version_id: z.string(),
  number: z.int().describe("Counts the artifact's versions from 1."),
  filename: z.string(),
  content_type: z.string(),
  size_bytes: z.int(),
  checksum: z.string().describe('The SHA-256 of the bytes, in hex.'),
  path: z.string().nullable().describe('The workspace file that held these bytes, if one did.'),
  has_snapshot: z.boolean().describe('False if only the checksum was recorded, and not the bytes.'),
  frame_id: z.string(),
  producing_cell_id: z.string().nullable(),
  source: z.unknown().describe('Where the bytes came from, in the words of whoever saved them.'),
  created_at: z.int().describe('Epoch milliseconds.'),
})
export type Version = z.output<typeof Version>

export interface StoredVersion extends Version {
  /** The `fileStamp` of the file that it was saved from. Null if it came from none. */
  stamp: string | null
}

/** An answer from outside, such as a database search. */
export const Retrieval = z.object({
  database: z.string(),
  query: z.string(),
  retrieved_at: z.int().describe('Epoch milliseconds.'),
  responses: z.array(z.object({ url: z.string(), sha256: z.string(), bytes: z.int() })),
  response_sha256: z.string(),
})
export type Retrieval = z.output<typeof Retrieval>

/** Work that was done on another machine. Further keys are kept. */
export const RemoteJob = z.looseObject({
  service: z.string(),
  host: z.string(),
  engine: z.string().nullish(),
  remote_dir: z.string().nullish(),
  env: z.record(z.string(), z.unknown()).nullish(),
})
export type RemoteJob = z.output<typeof RemoteJob>

export interface SaveDetails {
  /** Saving under a name that the session has used adds a version to that artifact. */
  filename: string
  /** Default: by the name's extension. */
  content_type?: string
  /** Any JSON that says where the bytes came from. */
  source?: unknown
  /** The caller's own versions. Any other fails the save before anything is written. */
  input_version_ids?: readonly string[]
  /** The workspace file that holds the same bytes. */
  path?: string
  /** The retrieval that gave these bytes. */
  retrieval?: Retrieval
  /** The job that made these bytes. */
  remote_job?: RemoteJob
}

export interface FileDetails extends Partial<Omit<SaveDetails, 'path'>> {
  /** The save fails with `conflict` unless the file has this SHA-256. */
  checksum?: string
}

/** Every given key must match. */
export interface VersionFilter {
  version_id?: string
  artifact_id?: string
  filename?: string
  /** As `workspaceFiles` spells it: relative to the workspace, or absolute in a mount. */
  path?: string
  checksum?: string
}

/** A session's versioned files, and what they were made from. A failure is a `HostError`, and saves nothing. */
export interface ArtifactStore {
  /** The bytes are on disk before it resolves. The call's cell, if any, is the producer. No input is inferred. */
  save(call: Call, content: Uint8Array | AsyncIterable<Uint8Array>, details: SaveDetails): Promise<Version>
  /** Saves a workspace file, by default under its path. No input is inferred. */
  saveFile(call: Call, path: string, details?: FileDetails): Promise<Version>
  /** The session's newest version that matches. Another session's is never found. */
  find(session: Session, filter: VersionFilter): StoredVersion | undefined
  /** The session's versions that match, oldest first. */
  list(session: Session, filter?: VersionFilter): StoredVersion[]
  /** The id of the version that `artifact_path` copied to this path. */
  copiedTo(session: Session, path: string): string | undefined
  /** A version's bytes. If they do not match its checksum, it throws in place of giving the last chunk. */
  open(session: Session, versionId: string): AsyncIterable<Uint8Array>
  /**
   * Notes that the call's cell made a retrieval, so that what is made from the answer inherits it.
   * `versionId` is a version that holds the result, and becomes an inferred input. Outside a cell it does nothing.
   */
  recordRetrieval(call: Call, retrieval: Retrieval, versionId?: string): void
  /** As `recordRetrieval`, for a job on another machine and the versions that hold its outputs. */
  recordRemoteJob(call: Call, job: RemoteJob, versionIds?: readonly string[]): void
}

export const artifactStore = defineService<ArtifactStore>('data.artifacts')

export type QueryRow = Record<string, string | number | boolean | null>

/** A table for `host.query`. A contribution's id is the table's name, in snake_case. */
export interface QueryTable {
  columns: Record<string, 'TEXT' | 'INTEGER' | 'REAL'>
  /**
   * The rows that this caller may see, and no others. It runs for each query that may name the table,
   * whether or not your plugin is active. The query works on a copy.
   */
  rows(context: { db: Database; call: Call }): Iterable<QueryRow> | Promise<Iterable<QueryRow>>
}

/**
 * @example
 * contributes: [
 *   contribute(queryTables, {
 *     id: 'my_notes',
 *     optional: true,
 *     value: {
 *       columns: { text: 'TEXT' },
 *       rows: ({ db, call }) => db.select().from(notes).where(eq(notes.session_id, call.session.id)).all(),
 *     },
 *   }),
 * ]
 */
export const queryTables = defineExtensionPoint<QueryTable>('data.query_tables')
