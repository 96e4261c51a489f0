import { join, relative } from 'node:path'
import { isFinished } from 'labhost/plugins/kernel/contract'
import { isWithin } from '#lib/paths'
import { clip } from '#lib/wording'
import type { Session, SessionSummary } from '#sdk'
import type { Context } from '../needs.ts'
import type { Overlap, Revert } from '../records.ts'
import { type Plan, pathsListed } from './plan.ts'

const pathsTold = 20

/** What the sessions that share a workspace, or a part of it, have done there since a checkpoint. */
export class OthersWork {
  readonly #context: Context
  readonly #session: Session
  readonly #since: number
  readonly #neighbours: SessionSummary[]

  constructor(context: Context, session: Session, since: number) {
    this.#context = context
    this.#session = session
    this.#since = since
    this.#neighbours = context.host
      .sessions()
      .filter(({ id, workspace }) => id !== session.id && overlap(workspace, session.workspace))
  }

  describe(plan: Plan): Overlap {
    return { written_by_others: this.#written(plan).slice(0, pathsListed), busy_sessions: this.#busy() }
  }

  tell(plan: Plan, { undo_checkpoint_id }: Revert): void {
    const { host, secrets } = this.#context
    const session = this.#session
    const [written, busy] = [this.#written(plan), this.#busy()]
    for (const { id, workspace } of this.#neighbours) {
      const isBusy = busy.includes(id)
      const concerned = isBusy ? plan.steps : written.filter(({ sessions }) => sessions.includes(id))
      const paths = concerned.map(({ path }) => relative(workspace, join(session.workspace, path)))
      if (paths.length === 0) continue
      const message =
        `The session ${session.id}, which shares this workspace, reverted files that you ` +
        `${isBusy ? 'may have ' : ''}changed: ${listPaths(paths)}. ` +
        `It can bring them back with session_revert("${undo_checkpoint_id}").`
      host.notify(id, { kind: 'reverted_by_another', message: secrets.mask(session, message) })
    }
  }

  #written({ steps }: Plan): Overlap['written_by_others'] {
    if (this.#neighbours.length === 0) return []
    const session = this.#session
    const writersOf = this.#context.needs.provenance.writersSince([session, ...this.#neighbours], this.#since)
    return steps.flatMap(({ path }) => {
      const sessions = writersOf(join(session.workspace, path)).filter((id) => id !== session.id)
      return sessions.length > 0 ? { path, sessions } : []
    })
  }

  #busy(): string[] {
    const { kernels } = this.#context.needs
    return this.#neighbours
      .filter(({ id, owner }) => owner !== null && kernels.outline(id).some(({ status }) => !isFinished(status)))
      .map(({ id }) => id)
  }
}

function overlap(a: string, b: string): boolean {
  return isWithin(a, b) || isWithin(b, a)
}

function listPaths(paths: string[]): string {
  const named = paths.slice(0, pathsTold).map((path) => JSON.stringify(clip(path, 200)))
  return named.join(', ') + (paths.length > pathsTold ? ` and ${paths.length - pathsTold} more` : '')
}
