import { and, desc, eq, isNull, sql } from 'drizzle-orm'
import { clip } from '#lib/wording'
import { type Database, HostError, type Session } from '#sdk'
import { type JobRow, jobs } from '../tables.ts'
import type { Job, Status } from './methods.ts'
import { isFailure } from './verdict.ts'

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
    const job = this.#db
      .select()
      .from(jobs)
      .where(and(eq(jobs.project, project), eq(jobs.job_id, id)))
      .get()
    if (job) return job
    throw new HostError('not_found', `This project has no job "${clip(id, 100)}". jobs.list shows those that it has.`)
  }

  withKey({ project }: Session, key: string): JobRow | undefined {
    return this.#db
      .select()
      .from(jobs)
      .where(and(eq(jobs.project, project), eq(jobs.key, key)))
      .get()
  }

  freeKey({ job_id }: JobRow): void {
    this.#db.update(jobs).set({ key: null }).where(eq(jobs.job_id, job_id)).run()
  }

  list({ project }: Session, { target, status, limit }: { target?: string; status?: Status; limit: number }): JobRow[] {
    const filters = [target === undefined ? undefined : eq(jobs.target, target), status && eq(jobs.status, status)]
    return this.#db
      .select()
      .from(jobs)
      .where(and(eq(jobs.project, project), ...filters))
      .orderBy(desc(sql`rowid`))
      .limit(limit)
      .all()
  }

  unfinishedOn(alias: string): JobRow[] {
    return this.#db
      .select()
      .from(jobs)
      .where(and(eq(jobs.target, alias), isNull(jobs.ended_at)))
      .all()
  }

  /** An end is final: a slower poll, perhaps another process's, cannot undo it. */
  update({ job_id }: JobRow, changes: Partial<JobRow>): void {
    this.#db
      .update(jobs)
      .set(changes)
      .where(and(eq(jobs.job_id, job_id), isNull(jobs.ended_at)))
      .run()
  }

  /** Takes back the end of a job that was given up for lost, and has been found. */
  reopen({ job_id }: JobRow): void {
    const changes = { status: 'running', reason: null, unsettled_at: null, ended_at: null } as const
    this.#db.update(jobs).set(changes).where(eq(jobs.job_id, job_id)).run()
  }
}

export function toJob(row: JobRow): Job {
  const { job_id, name, target, status, reason, scheduler_id, remote_dir, command, resources, tasks } = row
  const { poll_error, submitted_at, ended_at } = row
  const exit_code = ended_at === null ? null : ((tasks.find(isFailure) ?? tasks[0])?.exit_code ?? null)
  const state = { status, reason, exit_code, tasks, poll_error, submitted_at, ended_at }
  return { job_id, name, target, scheduler_id, remote_dir, command, resources, ...state }
}
