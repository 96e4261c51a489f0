import { and, desc, eq, sql } from 'drizzle-orm'
import type { Database, Plugin } from '#sdk'
import type { FrameRef, Standing } from './contract.ts'
import { submissions } from './tables.ts'

type Row = typeof submissions.$inferSelect

/** The frame's last submission that was accepted, even if it was then withdrawn. */
export function latestSubmission(db: Database, { session, frameId }: FrameRef): Row | undefined {
  return db
    .select()
    .from(submissions)
    .where(and(eq(submissions.session_id, session.id), eq(submissions.frame_id, frameId)))
    .orderBy(desc(sql`rowid`))
    .get()
}

/** A withdrawal does not bring back an earlier submission, which its author had already replaced. */
export function standingOf(db: Database, frame: FrameRef): Standing {
  const row = latestSubmission(db, frame)
  if (!row) return { submission: null, withdrawn_reason: null }
  const { session_id, is_unconfirmed, withdrawn_reason, ...submission } = row
  if (withdrawn_reason !== null) return { submission: null, withdrawn_reason }
  return { submission: { ...submission, verified: row.unverified_reason === null }, withdrawn_reason }
}

/** Records how the check at the end of the cell went. With no reason, the submission stands. */
export function recordRecheck(db: Database, submissionId: string, withdrawn_reason: string | null): void {
  db.update(submissions)
    .set({ is_unconfirmed: false, withdrawn_reason })
    .where(eq(submissions.submission_id, submissionId))
    .run()
}

export const withdrawUnconfirmed: Plugin['recover'] = ({ db, session }) => {
  db.update(submissions)
    .set({ is_unconfirmed: false, withdrawn_reason: 'The host died before it could check the files again.' })
    .where(and(eq(submissions.session_id, session.id), eq(submissions.is_unconfirmed, true)))
    .run()
}
