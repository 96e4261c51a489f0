import { and, eq, gt, inArray, lte, or, type SQL, sql } from 'drizzle-orm'
import type { z } from 'zod'
import { matchesGlob } from '#lib/glob'
import { newId } from '#lib/ids'
import { clip } from '#lib/wording'
import { type Answer, type Answered, type Database, HostError, messageOf, type Principal, type Rule } from '#sdk'
import { Approval } from '../../sdk/approval.ts'
import { requireOperator, type Team } from '../identity/team.ts'
import type { Events } from '../sessions/events.ts'
import type { Processes } from '../sessions/processes.ts'
import { approvals } from '../store/tables.ts'
import type { RuleBook } from './rule-book.ts'

type Row = typeof approvals.$inferSelect
type FinalStatus = Exclude<Row['status'], 'pending'>
export type Request = Omit<Approval, 'id' | 'asker_has_gone' | 'created_at' | 'expires_at'> & Pick<Row, 'fingerprint'>

interface Parts {
  store: Database
  events: Events
  processes: Processes
  rules: RuleBook
  team: Team
}

/** Requests for a person's approval. They are stored, so that any process can list and answer them. */
export class Approvals {
  readonly #parts: Parts
  readonly #db: Database
  readonly #waitMs: number

  constructor(parts: Parts, waitSeconds: number) {
    this.#parts = parts
    this.#db = parts.store
    this.#waitMs = waitSeconds * 1000
  }

  /** Stores a request and announces it. One that is `settled` from the start waits for nobody. */
  open(request: Request, settled?: 'allowed' | 'denied'): string {
    const id = newId('ask')
    const created_at = Date.now()
    const times = { created_at, expires_at: created_at + this.#waitMs }
    const process = this.#parts.processes.self
    this.#db
      .insert(approvals)
      .values({ ...request, ...times, id, process, status: 'pending' })
      .run()
    if (settled) {
      this.#settle(eq(approvals.id, id), { status: settled, decided_by: 'unattended' })
    } else {
      const { session_id, method, fingerprint: _, user: __, project: ___, ...shown } = request
      this.#parts.events.emit(session_id, 'await_permission', { decision_id: id, tool: method, ...shown })
    }
    return id
  }

  /** Returns `pending` if the signal aborts first. `decidingRule` gives a rule that has come to settle it. */
  async wait(
    id: string,
    sessionId: string,
    signal: AbortSignal,
    decidingRule?: () => Rule | undefined,
  ): Promise<Row['status']> {
    for (;;) {
      const row = this.#db.select().from(approvals).where(eq(approvals.id, id)).get()
      if (row?.status !== 'pending' || signal.aborted) return row?.status ?? 'cancelled'
      const rule = decidingRule?.()
      if (row.expires_at <= Date.now()) this.#expire()
      else if (rule) this.#settle(eq(approvals.id, id), { status: statusOf(rule.decision), decided_by: rule.id })
      else await this.#parts.events.nextChance(sessionId)
    }
  }

  cancel(id: string): void {
    this.#settle(eq(approvals.id, id), { status: 'cancelled' })
  }

  /** The same request, if it is still waiting or this cell has had its answer. */
  askedBefore(request: Request): Pick<Row, 'id' | 'status'> | undefined {
    const { id, status, session_id, action_id, fingerprint, expires_at } = approvals
    const isWaiting = and(eq(status, 'pending'), gt(expires_at, Date.now()))
    const isAnswered = and(eq(action_id, request.action_id), inArray(status, ['allowed', 'denied', 'timed_out']))
    const isSame = and(eq(session_id, request.session_id), eq(fingerprint, request.fingerprint))
    return this.#db
      .select({ id, status })
      .from(approvals)
      .where(and(isSame, or(isWaiting, isAnswered)))
      .get()
  }

  /** Uses up an approval that came after its caller had gone, and returns its id. */
  takeAdmission({ session_id, fingerprint }: Request): string | undefined {
    const admits = and(
      eq(approvals.session_id, session_id),
      eq(approvals.fingerprint, fingerprint),
      gt(approvals.admits_until, Date.now()),
    )
    const id = this.#db.select({ id: approvals.id }).from(approvals).where(admits).get()?.id
    if (id) this.#db.update(approvals).set({ admits_until: null }).where(eq(approvals.id, id)).run()
    return id
  }

  pending(isWanted: (row: Row) => boolean): Approval[] {
    this.#expire()
    const rows = this.#db.select().from(approvals).where(eq(approvals.status, 'pending')).orderBy(sql`rowid`).all()
    return rows
      .filter(isWanted)
      .map((row) =>
        Approval.parse({ ...row, ...(!this.#parts.processes.isAlive(row.process) && { asker_has_gone: true }) }),
      )
  }

  answer(principal: Principal, id: string, answer: z.output<typeof Answer>): Answered {
    requireOperator(principal, 'answer an approval')
    this.#expire()
    try {
      return this.#db.transaction(() => this.#decide(principal, id, answer), { behavior: 'immediate' })
    } catch (error) {
      if (error instanceof HostError) throw error
      this.#settle(eq(approvals.id, id), { status: 'denied', decided_by: 'a storage failure' })
      throw new HostError('internal', `The answer could not be stored, so the call is denied: ${messageOf(error)}`)
    }
  }

  #decide(
    principal: Principal,
    id: string,
    { decision, scope, pattern, session_id }: z.output<typeof Answer>,
  ): Answered {
    const { team, rules, processes } = this.#parts
    const row = this.#db.select().from(approvals).where(eq(approvals.id, id)).get()
    if (!row || !team.reaches(principal, row) || (session_id ?? row.session_id) !== row.session_id) {
      throw new HostError(
        'not_found',
        `There is no approval "${clip(id, 100)}". List the pending ones with "labhost approvals".`,
      )
    }
    if (row.status !== 'pending') {
      const ending = row.status === 'timed_out' ? 'has expired' : `was already ${row.status}`
      throw new HostError('conflict', `The request for ${row.method} ${ending}, so this answer changed nothing.`)
    }
    if (decision === 'allow' && !row.scopes.includes(scope)) {
      throw new HostError(
        'denied',
        `Approval ${id} cannot be given for the scope "${scope}". Use one of: ${row.scopes.join(', ')}.`,
      )
    }
    if (pattern && (scope === 'once' || !matchesGlob(pattern, row.target))) {
      throw new HostError(
        'invalid_input',
        'A pattern needs a scope other than "once", and must match the target that was asked about.',
      )
    }

    const status = statusOf(decision)
    const requires_continue = status === 'allowed' && !processes.isAlive(row.process)
    const admits_until = requires_continue ? Date.now() + this.#waitMs : null
    if (scope !== 'once') {
      const scope_id = { session: row.session_id, project: row.project, global: null }[scope]
      rules.save(principal, {
        scope,
        scope_id,
        method: row.method,
        target: pattern ?? row.suggested_patterns[0] ?? '*',
        decision,
      })
    }
    this.#settle(eq(approvals.id, id), { status, scope, admits_until, decided_by: principal.user })
    return { id, status, requires_continue }
  }

  #expire(): void {
    this.#settle(lte(approvals.expires_at, Date.now()), { status: 'timed_out' })
  }

  #settle(which: SQL, ending: Partial<Row> & { status: FinalStatus }): void {
    const settled = this.#db
      .update(approvals)
      .set(ending)
      .where(and(eq(approvals.status, 'pending'), which))
      .returning()
      .all()
    for (const { id, session_id, method, status, scope, decided_by } of settled) {
      this.#parts.events.emit(session_id, 'permission_resolved', {
        decision_id: id,
        tool: method,
        status,
        scope,
        decided_by,
      })
    }
  }
}

function statusOf(decision: Rule['decision']): 'allowed' | 'denied' {
  return decision === 'allow' ? 'allowed' : 'denied'
}
