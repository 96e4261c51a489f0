import { and, eq, sql } from 'drizzle-orm'
import { matchesGlob } from '#lib/glob'
import { newId } from '#lib/ids'
import { getOrSet } from '#lib/maps'
import { clip } from '#lib/wording'
import { type Caller, HostError, type Principal, type Rule, type Session } from '#sdk'
import { requireOperator, type Team } from '../identity/team.ts'
import type { Store } from '../store/open.ts'
import { rules, sessions } from '../store/tables.ts'
import type { ConfiguredRule } from './rules.ts'

const isDenial = ({ decision }: Rule): boolean => decision === 'deny'
const meaningOf = ({ scope_id, method, target, decision }: Rule): string =>
  JSON.stringify([scope_id, method, target, decision])
const isFor =
  (project: string) =>
  ({ scope_id }: Rule): boolean =>
    scope_id === null || scope_id === project

/** The config's rules, and those that answers saved. Saved ones are read at each call, since any process may add one. */
export class RuleBook {
  readonly configured: readonly Rule[]
  readonly #db: Store
  readonly #team: Team
  readonly #saved
  /** By session, and then by what each denies. */
  readonly #guestDenials = new Map<string, Map<string, Rule>>()

  constructor(db: Store, team: Team, configured: readonly ConfiguredRule[]) {
    this.#db = db
    this.#team = team
    this.configured = configured.map(({ project, ...rule }, index) => ({
      ...rule,
      id: `config_${index + 1}`,
      scope: project ? 'project' : 'global',
      scope_id: project ?? null,
      created_by: null,
    }))
    // Every call pays for this, so it goes without drizzle's placeholders.
    this.#saved = db.$client.prepare<[project: string, session: string], Rule>(
      `SELECT * FROM rules WHERE scope = 'global' OR (scope = 'project' AND scope_id = ?)
         OR (scope = 'session' AND scope_id = ?) ORDER BY rowid`,
    )
  }

  /** Oldest first. */
  inScope({ session: { id, project }, terms }: Pick<Caller, 'session' | 'terms'>): Rule[] {
    const configured = terms?.rules ? [...this.configured.filter(isDenial), ...terms.rules] : this.configured
    return [...configured.filter(isFor(project)), ...this.#saved.all(project, id)]
  }

  /** A guest is about to run code in the session. Its process is one for all who share it, so it gets their denials too. */
  bindSharedCode({ id, project }: Session, terms: Caller['terms']): void {
    for (const rule of terms?.rules?.filter(isDenial).filter(isFor(project)) ?? [])
      getOrSet(this.#guestDenials, id, () => new Map()).set(`${rule.method} ${rule.target}`, rule)
  }

  /** The targets that a session's own code is denied, where it does what a method does. */
  deniedTargets(session: Session, method: string): string[] {
    return [...this.inScope({ session }), ...(this.#guestDenials.get(session.id)?.values() ?? [])].flatMap((rule) =>
      isDenial(rule) && matchesGlob(rule.method, method) ? rule.target : [],
    )
  }

  /** Of `others`, which are other processes', those that this one's config has too are left out. */
  list(principal: Principal, others: Rule[] = []): Rule[] {
    const saved = this.#db.select().from(rules).orderBy(sql`rowid`).all()
    const own = new Set(this.configured.map(meaningOf))
    return [...this.configured, ...others.filter((rule) => !own.has(meaningOf(rule))), ...saved].filter((rule) =>
      this.#concerns(principal, rule),
    )
  }

  save(principal: Principal, rule: Omit<Rule, 'id' | 'created_by'>): void {
    if (rule.scope === 'global' && principal.role !== 'administrator') {
      throw new HostError(
        'denied',
        'Only an administrator can save a global rule. Answer for the project or the session.',
      )
    }
    const isSame = (other: Rule): boolean =>
      other.created_by === principal.user &&
      Object.entries(rule).every(([key, value]) => other[key as keyof Rule] === value)
    if (this.list(principal).some(isSame)) return
    this.#db
      .insert(rules)
      .values({ ...rule, id: newId('rule'), created_by: principal.user })
      .run()
  }

  /** For one that was removed by mistake. */
  add(principal: Principal, rule: Omit<Rule, 'id' | 'created_by'>): void {
    requireOperator(principal, 'change rules')
    if ((rule.scope === 'global') !== (rule.scope_id === null) || !this.#concerns(principal, rule))
      throw new HostError('not_found', `There is no ${rule.scope} "${clip(String(rule.scope_id), 100)}" for this rule.`)
    this.save(principal, rule)
  }

  remove(principal: Principal, id: string): void {
    requireOperator(principal, 'change rules')
    const rule = this.list(principal).find((each) => each.id === id)
    if (!rule)
      throw new HostError('not_found', `There is no rule "${clip(id, 100)}". List them with "labhost approvals rules".`)
    if (rule.created_by === null) throw new HostError('conflict', `${id} comes from the config. Remove it there.`)
    if (rule.created_by !== principal.user && principal.role !== 'administrator') {
      throw new HostError('denied', `Only ${rule.created_by}, who saved ${id}, or an administrator can remove it.`)
    }
    this.#db.delete(rules).where(eq(rules.id, id)).run()
  }

  endSession(id: string): void {
    this.#guestDenials.delete(id)
    this.#db
      .delete(rules)
      .where(and(eq(rules.scope, 'session'), eq(rules.scope_id, id)))
      .run()
  }

  #concerns(principal: Principal, { scope, scope_id }: Pick<Rule, 'scope' | 'scope_id'>): boolean {
    if (scope_id === null) return true
    if (scope === 'project') return this.#team.isInProject(principal, scope_id)
    const session = this.#db.select().from(sessions).where(eq(sessions.id, scope_id)).get()
    return session !== undefined && this.#team.reaches(principal, session)
  }
}
