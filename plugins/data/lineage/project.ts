import { resolve } from 'node:path'
import type { CellUse, Step, Tracer } from 'labhost/plugins/provenance/contract'
import { type InputBytes, type TapeReader, tapeReader } from 'labhost/plugins/record/contract'
import { type Call, type SessionSummary, sharesWorkspace } from '#sdk'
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
    return [...this.#all().values()].flatMap((each) => (sharesWorkspace(this.#call.session, each) ? each.id : []))
  }

  /** As the caller's session would name the file. */
  pathOf({ session_id, path }: CellUse): string {
    const { session } = this.#call
    const other = session_id === session.id ? undefined : this.#all().get(session_id)
    return !other || sharesWorkspace(session, other) ? path : resolve(other.workspace, path)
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
    const isVisible = (other: SessionSummary): boolean =>
      other.user === own.user && (other.project === own.project || sharesWorkspace(own, other))
    this.#sessions ??= new Map(
      this.#context.host.sessions().flatMap((each) => (isVisible(each) ? [[each.id, each]] : [])),
    )
    return this.#sessions
  }
}
