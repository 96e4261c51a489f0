import { and, desc, eq, sql } from 'drizzle-orm'
import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { type Database, maskedColumns, type Plugin, type Session, z } from '#sdk'

export const Attempt = z.object({
  attempt_id: z.string(),
  tool: z.string(),
  run_mode: z.string(),
  status: z.enum(['running', 'succeeded', 'refused', 'failed', 'timeout', 'cancelled', 'lost']),
  checkpoint_sha256: z.string().nullable(),
  error: z.string().nullable(),
  started_at: z.int(),
  ended_at: z.int().nullable(),
})
export type Attempt = z.output<typeof Attempt>

export const attempts = sqliteTable('protein_design_attempts', {
  attempt_id: text().primaryKey(),
  session_id: text().notNull(),
  project: text().notNull(),
  tool: text().notNull(),
  run_mode: text().notNull(),
  status: text().$type<Attempt['status']>().notNull(),
  checkpoint_sha256: text(),
  error: text(),
  started_at: integer().notNull(),
  ended_at: integer(),
})

export const migrations = [
  `CREATE TABLE protein_design_attempts (
     attempt_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     project TEXT NOT NULL, tool TEXT NOT NULL, run_mode TEXT NOT NULL, status TEXT NOT NULL, checkpoint_sha256 TEXT,
     error TEXT, started_at INTEGER NOT NULL, ended_at INTEGER);
   CREATE INDEX protein_design_attempts_by_session ON protein_design_attempts (session_id);
   CREATE INDEX protein_design_attempts_by_project ON protein_design_attempts (project);`,
]

export function updateAttempt(db: Database, id: string, changes: Partial<Attempt>): void {
  db.update(attempts).set(changes).where(eq(attempts.attempt_id, id)).run()
}

export function newestAttempts(db: Database, { project }: Session, limit: number): Attempt[] {
  return db.select().from(attempts).where(eq(attempts.project, project)).orderBy(desc(sql`rowid`)).limit(limit).all()
}

export const recover: NonNullable<Plugin['recover']> = ({ db, session }) => {
  db.update(attempts)
    .set({ status: 'lost', error: 'The host stopped while it ran.', ended_at: Date.now() })
    .where(and(eq(attempts.session_id, session.id), eq(attempts.status, 'running')))
    .run()
}

export const masks = [maskedColumns(attempts, ['error'])]
