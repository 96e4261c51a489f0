import type { FrameRef, Submission } from 'labhost/plugins/completion/contract'
import { clip } from '#lib/wording'
import { type Call, HostError } from '#sdk'
import type { Ending } from './agent/agent.ts'
import type { Child, ChildSummary, Report } from './methods.ts'
import { type Context, runtimeOf } from './needs.ts'
import { type ChildRecord, childrenOf } from './records.ts'

type Submitted = Pick<Report, 'output' | 'completion_bullets' | 'task_status' | 'verified'>

/** The submission that ended an agent. One that it made and then did not finish with is no result. */
export function submissionOf(context: Context, place: FrameRef, reason: Report['stop_reason']): Submission | null {
  return reason === 'submitted' ? runtimeOf(context).completion.standing(place).submission : null
}

export function verdictOn(ending: Ending, submission: Submission | null): Ending & { status: 'done' | 'failed' } {
  if (!submission) return { ...ending, status: 'failed' }
  const { task_status, unverified_reason } = submission
  return task_status === 'completed'
    ? { ...ending, status: 'done', detail: unverified_reason }
    : { ...ending, status: 'failed', detail: `It submitted with the task status "${task_status}".` }
}

export function submitted(submission: Submission | null): Submitted {
  const { output = null, completion_bullets = [], task_status = null, verified = false } = submission ?? {}
  return { output, completion_bullets, task_status, verified }
}

export function summarise({ session_id, ...record }: ChildRecord): ChildSummary & Pick<ChildRecord, 'parent_id'> {
  return { ...record, child_id: record.frame_id }
}

/** In the order of `ids`. Any but `known` is not found. */
export function findAmong(known: ChildRecord[], ids: string[]): ChildRecord[] {
  const byId = new Map(known.map((record) => [record.frame_id, record]))
  return ids.map((id) => {
    const record = byId.get(id)
    if (record) return record
    throw new HostError('not_found', `You have no child "${clip(id, 100)}". List yours with children.`)
  })
}

export function reportOn(context: Context, call: Call, ids: string[], among = childrenOf): Child[] {
  return findAmong(among(context.db, call), ids).map((record) => ({
    ...summarise(record),
    ...submitted(submissionOf(context, { session: call.session, frameId: record.frame_id }, record.stop_reason)),
  }))
}

/** A result that the code never reads must still not pass for a success. */
export function tellOfShortfalls(reports: Child[], { notice }: Call): void {
  const tell = (kind: string, what: string, affected: Child[]): void => {
    const each = affected.map(({ child_id, stop_reason, status, detail }) =>
      [child_id, `(${stop_reason ?? status})`, detail && clip(detail, 300)].filter(Boolean).join(' '),
    )
    if (each.length > 0) notice(kind, clip(`${each.length} of ${reports.length} ${what}: ${each.join('; ')}`, 2000))
  }
  const ended = reports.filter(({ stop_reason }) => stop_reason !== null)
  const failed = ended.filter(({ status }) => status === 'failed')
  const unverified = ended.filter(({ status, verified }) => status === 'done' && !verified)
  const unaware = ended.filter(({ unread_messages }) => unread_messages > 0)
  const unfinished = reports.filter(({ stop_reason }) => stop_reason === null)
  tell('child_failed', 'child agents failed', failed)
  tell('child_unverified', 'child agents gave a result that is not verified', unverified)
  tell('message_unread', 'child agents ended before reading a message', unaware)
  tell('child_unfinished', 'child agents have not ended, so collect them again', unfinished)
}
