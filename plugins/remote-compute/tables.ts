import { integer, primaryKey, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { maskedColumns } from '#sdk'
import type { Status, Task } from './jobs/methods.ts'
import type { TargetOptions } from './options.ts'
import type { Resources } from './resources.ts'

export interface StagedFile {
  /** In the job's working folder. */
  name: string
  /** In the workspace. */
  path: string
  checksum: string
}

export interface RemoteFile {
  name: string
  bytes: number
}

export const jobs = sqliteTable('remote_jobs', {
  job_id: text().primaryKey(),
  project: text().notNull(),
  session_id: text().notNull(),
  key: text(),
  /** A digest of the request, by which a repeat under the same key is recognised. */
  fingerprint: text().notNull(),
  name: text(),
  target: text().notNull(),
  scheduler: text().$type<TargetOptions['scheduler']>().notNull(),
  remote_dir: text().notNull(),
  command: text().notNull(),
  resources: text({ mode: 'json' }).$type<Resources>().notNull(),
  inputs: text({ mode: 'json' }).$type<StagedFile[]>().notNull(),
  patterns: text({ mode: 'json' }).$type<string[]>().notNull(),
  /** What matched the patterns when the job ended. */
  produced: text({ mode: 'json' }).$type<RemoteFile[]>().notNull(),
  status: text().$type<Status>().notNull(),
  reason: text(),
  tasks: text({ mode: 'json' }).$type<Task[]>().notNull(),
  scheduler_id: text(),
  cluster: text(),
  poll_error: text(),
  submitted_at: integer().notNull(),
  checked_at: integer().notNull(),
  /** When it was first seen to have ended, with the evidence of how still incomplete. */
  unsettled_at: integer(),
  ended_at: integer(),
})
export type JobRow = typeof jobs.$inferSelect

export const capabilities = sqliteTable(
  'remote_capabilities',
  {
    /** The project in team mode. Otherwise empty, since one person's projects share their machines. */
    scope: text().notNull(),
    alias: text().notNull(),
    capability: text().notNull(),
    session_id: text().notNull(),
    script: text().notNull(),
    engine: text().notNull(),
    invoke: text().notNull(),
    markers: text({ mode: 'json' }),
    notes: text().notNull(),
    verified_at: integer().notNull(),
  },
  (table) => [primaryKey({ columns: [table.scope, table.alias, table.capability] })],
)
export type CapabilityRow = typeof capabilities.$inferSelect

// Neither table refers to sessions: a job runs on, and a wrapper stays installed, when its session is deleted.
export const migrations = [
  `CREATE TABLE remote_jobs (
     job_id TEXT PRIMARY KEY, project TEXT NOT NULL, session_id TEXT NOT NULL, key TEXT, fingerprint TEXT NOT NULL,
     name TEXT, target TEXT NOT NULL, scheduler TEXT NOT NULL, remote_dir TEXT NOT NULL, command TEXT NOT NULL,
     resources TEXT NOT NULL, inputs TEXT NOT NULL, patterns TEXT NOT NULL, produced TEXT NOT NULL,
     status TEXT NOT NULL, reason TEXT, tasks TEXT NOT NULL, scheduler_id TEXT, cluster TEXT, poll_error TEXT,
     submitted_at INTEGER NOT NULL, checked_at INTEGER NOT NULL, unsettled_at INTEGER, ended_at INTEGER);
   CREATE UNIQUE INDEX remote_jobs_by_key ON remote_jobs (project, key);
   CREATE INDEX remote_jobs_unfinished ON remote_jobs (target) WHERE ended_at IS NULL;

   CREATE TABLE remote_capabilities (
     scope TEXT NOT NULL, alias TEXT NOT NULL, capability TEXT NOT NULL, session_id TEXT NOT NULL,
     script TEXT NOT NULL, engine TEXT NOT NULL, invoke TEXT NOT NULL, markers TEXT, notes TEXT NOT NULL,
     verified_at INTEGER NOT NULL, PRIMARY KEY (scope, alias, capability));`,
]

export const masks = [
  maskedColumns(jobs, ['name', 'command', 'reason', 'poll_error']),
  maskedColumns(capabilities, ['script', 'engine', 'invoke', 'markers', 'notes']),
]
