import { resolve } from 'node:path'
import type { CellUse, Step, Tracer } from 'labhost/plugins/provenance/contract'
import { type InputBytes, type TapeReader, tapeReader } from 'labhost/plugins/record/contract'
import type { Call, SessionSummary } from '#sdk'
import { nullIf } from '#sdk/error-codes'
import type { Context } from '../context.ts'
import type { Receipt } from '../tables.ts'

/** The sessions that a lineage may lead through: the caller's own user's, in its project or its workspace. */
export class Project {
  readonly tracer: Tracer
  readonly #context: Context
  readonly #call: Call
  readonly #kept = new Map<string, ReturnType<TapeReader['inputs']> | null>()
  #sessions?: Map<string, SessionSummary>

  constructor(context: Context, call: Call) {
    this.#context = context
    this.#call = call
    this.tracer = context.needs.provenance.tracer((id) => id === call.session.id || this.#all().has(id))
  }

  /** Those in which a relative path means the same file. */
  neighbours(): string[] {
    return [...this.#all().values()].flatMap(({ id, workspace }) =>
      workspace === this.#call.session.workspace ? id : [],
    )
  }

  /** As the caller's session would name the file. */
  pathOf({ session_id, path }: CellUse): string {
    const { id, workspace } = this.#call.session
    const theirs = session_id === id ? workspace : (this.#all().get(session_id)?.workspace ?? workspace)
    return theirs === workspace ? path : resolve(theirs, path)
  }

  /** A kernel could name any id, so each must be of its own session. */
  receiptsOf(steps: Step[]): Receipt[] {
    return steps
      .flatMap(({ session_id, receipts }) =>
        receipts.flatMap((id) => this.#context.catalog.receipt(session_id, id) ?? []),
      )
      .sort((a, b) => a.id - b.id)
  }

  async keptInput(read: CellUse): Promise<InputBytes | undefined> {
    const { session_id } = read
    if (!this.#kept.has(session_id)) {
      // The record plugin needs this one, so it cannot be among this one's needs.
      const inputs = this.#context.host.withService(tapeReader, async (tape) =>
        tape.inputs(this.#call.session, session_id),
      )
      this.#kept.set(session_id, await inputs.catch(nullIf('unavailable')))
    }
    return this.#kept.get(session_id)?.(read)
  }

  #all(): Map<string, SessionSummary> {
    const own = this.#call.session
    const isVisible = ({ user, project, workspace }: SessionSummary): boolean =>
      user === own.user && (project === own.project || workspace === own.workspace)
    this.#sessions ??= new Map(
      this.#context.host.sessions().flatMap((each) => (isVisible(each) ? [[each.id, each]] : [])),
    )
    return this.#sessions
  }
}
