import { join, relative } from 'node:path'
import { isFinished } from 'labhost/plugins/kernel/contract'
import { isWithin } from '#lib/paths'
import { clip } from '#lib/wording'
import { type Session, type SessionSummary, workspaceOf } from '#sdk'
import type { Context } from '../needs.ts'
import type { Overlap } from '../records.ts'
import type { Plan } from './plan.ts'

const pathsTold = 20

/** The other sessions that share a workspace, or a part of it. */
function neighboursOf({ host }: Context, session: Session): SessionSummary[] {
  const [workspace, target] = [workspaceOf(session), session.remote?.target ?? null]
  const overlaps = (other: string): boolean => isWithin(other, workspace) || isWithin(workspace, other)
  return host
    .sessions()
    .filter((other) => other.id !== session.id && other.target === target && overlaps(other.workspace))
}

/** Where a plan meets what they have done there since some time. */
export function overlapOf(context: Context, session: Session, { steps }: Plan, since: number): Overlap {
  const { kernels, provenance } = context.needs
  const neighbours = neighboursOf(context, session)
  if (neighbours.length === 0) return { written_by_others: [], busy_sessions: [] }
  const writersOf = provenance.writersSince([{ id: session.id, workspace: workspaceOf(session) }, ...neighbours], since)
  return {
    written_by_others: steps.flatMap(({ path }) => {
      const sessions = writersOf(join(workspaceOf(session), path)).filter((id) => id !== session.id)
      return sessions.length > 0 ? { path, sessions } : []
    }),
    busy_sessions: neighbours
      .filter(({ id, owner }) => owner !== null && kernels.outline(id).some(({ status }) => !isFinished(status)))
      .map(({ id }) => id),
  }
}

export function tellOthers(context: Context, session: Session, plan: Plan, since: number, undoId: string): void {
  const { written_by_others, busy_sessions } = overlapOf(context, session, plan, since)
  for (const { id, workspace } of neighboursOf(context, session)) {
    const isBusy = busy_sessions.includes(id)
    const concerned = isBusy ? plan.steps : written_by_others.filter(({ sessions }) => sessions.includes(id))
    const paths = concerned.map(({ path }) => relative(workspace, join(workspaceOf(session), path)))
    if (paths.length === 0) continue
    const message =
      `The session ${session.id}, which shares this workspace, reverted files that you ` +
      `${isBusy ? 'may have ' : ''}changed: ${listPaths(paths)}. ` +
      `It can bring them back with session_revert("${undoId}").`
    context.host.notify(id, { kind: 'reverted_by_another', message: context.secrets.mask(session, message) })
  }
}

function listPaths(paths: string[]): string {
  const named = paths.slice(0, pathsTold).map((path) => JSON.stringify(clip(path, 200)))
  return named.join(', ') + (paths.length > pathsTold ? ` and ${paths.length - pathsTold} more` : '')
}
