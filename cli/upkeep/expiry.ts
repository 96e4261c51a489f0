import { and, desc, eq, gt, gte } from 'drizzle-orm'
import type { Engine } from '../../core/engine.ts'
import { localOperator } from '../../core/identity/team.ts'
import { holderOf, requestDeletion } from '../../core/sessions/deletion-requests.ts'
import { audit, events, sessions } from '../../core/store/tables.ts'

/** Finds the sessions that have not been used since a moment, and what still holds any of them. */
export class Expiry {
  readonly #engine: Engine
  readonly #cutoff: number
  /** The audit has no index by session, so it is read once, and after that only its new rows are. */
  readonly #called = new Set<string>()
  /** Hosts that are paused, or too old to hear a request. */
  readonly #silent = new Set<string>()
  #lastRowRead = 0

  constructor(engine: Engine, cutoff: number) {
    this.#engine = engine
    this.#cutoff = cutoff
  }

  /** It is false for a session that another process has deleted. */
  isExpired(id: string): boolean {
    const { store } = this.#engine
    this.#readNewCalls()
    if (this.#called.has(id)) return false
    const row = this.#row(id)
    const lastEvent = store
      .select({ at: events.at })
      .from(events)
      .where(eq(events.session_id, id))
      .orderBy(desc(events.id))
      .limit(1)
      .get()
    return row !== undefined && Math.max(row.created_at, lastEvent?.at ?? 0) < this.#cutoff
  }

  /** Why a session has to stay, however old it is. */
  holdOn(id: string): string | undefined {
    const { store: db, registry } = this.#engine
    if (!this.#row(id)) return 'Another process has deleted it.'
    const session = this.#engine.sessions.catalog.find(localOperator, id)
    const guest = this.#engine.sessions.catalog.guestOf(id)
    if (guest) return `Session ${guest} works in its workspace.`
    return registry.plugins.map(({ declaration }) => declaration.retain?.({ db, session })).find(Boolean)
  }

  /** Deletes a session, through the host that holds it if one does. Returns the reason if it stays. */
  async delete(id: string): Promise<string | undefined> {
    const engine = this.#engine
    const holder = holderOf(engine, id)
    if (!holder) await engine.sessions.delete(localOperator, id)
    else if (!this.#silent.has(holder) && !(await requestDeletion(engine, id))) this.#silent.add(holder)
    return holder && this.#row(id) && `It is in use by ${engine.processes.describe(holder)}.`
  }

  #row(id: string): typeof sessions.$inferSelect | undefined {
    return this.#engine.store.select().from(sessions).where(eq(sessions.id, id)).get()
  }

  #readNewCalls(): void {
    const isNew = and(gt(audit.id, this.#lastRowRead), gte(audit.at, this.#cutoff))
    const { store } = this.#engine
    const newest = this.#engine.audit.newestId()
    for (const { id } of store.selectDistinct({ id: audit.session_id }).from(audit).where(isNew).all())
      this.#called.add(id)
    this.#lastRowRead = newest
  }
}
