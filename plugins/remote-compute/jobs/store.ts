import { and, desc, eq, isNull, type SQL, sql } from 'drizzle-orm'
import { clip } from '#lib/wording'
import { type Database, HostError, type Session } from '#sdk'
import { type JobRow, jobs } from '../tables.ts'
import type { Status } from './methods.ts'

export class JobStore {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  /** Does nothing if another call took the key first. */
  add(job: typeof jobs.$inferInsert): void {
    this.#db.insert(jobs).values(job).onConflictDoNothing().run()
  }

  get({ project }: Pick<Session, 'project'>, id: string): JobRow {
    const job = this.#select(eq(jobs.project, project), eq(jobs.job_id, id)).get()
    if (job) return job
    throw new HostError('not_found', `This project has no job "${clip(id, 100)}". jobs.list shows those that it has.`)
  }

  withKey({ project }: Session, key: string): JobRow | undefined {
    return this.#select(eq(jobs.project, project), eq(jobs.key, key)).get()
  }

  freeKey({ job_id }: JobRow): void {
    this.#db.update(jobs).set({ key: null }).where(eq(jobs.job_id, job_id)).run()
  }

  list({ project }: Session, { target, status, limit }: { target?: string; status?: Status; limit: number }): JobRow[] {
    const filters = [target === undefined ? undefined : eq(jobs.target, target), status && eq(jobs.status, status)]
    return this.#select(eq(jobs.project, project), ...filters)
      .orderBy(desc(sql`rowid`))
      .limit(limit)
      .all()
  }

  unfinishedOn(alias: string): JobRow[] {
    return this.#select(eq(jobs.target, alias), isNull(jobs.ended_at)).all()
  }

  /** An end is final: a slower poll, perhaps another process's, cannot undo it. */
  notePoll({ job_id }: JobRow, changes: Partial<JobRow>): void {
    this.#db
      .update(jobs)
      .set({ ...changes, checked_at: Date.now() })
      .where(and(eq(jobs.job_id, job_id), isNull(jobs.ended_at)))
      .run()
  }

  /** Takes back the end of a job that was given up for lost, and has been found. */
  reopen({ job_id }: JobRow): void {
    const changes = { status: 'running', reason: null, unsettled_at: null, ended_at: null } as const
    this.#db.update(jobs).set(changes).where(eq(jobs.job_id, job_id)).run()
  }

  #select(...conditions: (SQL | undefined)[]) {
    return this.#db
      .select()
      .from(jobs)
      .where(and(...conditions))
  }
}
