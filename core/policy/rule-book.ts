import { and, eq, sql } from 'drizzle-orm'
import { newId } from '#lib/ids'
import { clip } from '#lib/wording'
import { HostError, type Principal, type Rule, type Session } from '#sdk'
import { requireOperator, type Team } from '../identity/team.ts'
import type { Store } from '../store/open.ts'
import { rules, sessions } from '../store/tables.ts'
import type { ConfiguredRule } from './rules.ts'

/** The config's rules, and those that answers saved. Saved ones are read at each call, since any process may add one. */
export class RuleBook {
  readonly #db: Store
  readonly #team: Team
  readonly #configured: Rule[]
  readonly #saved

  constructor(db: Store, team: Team, configured: readonly ConfiguredRule[]) {
    this.#db = db
    this.#team = team
    this.#configured = configured.map(({ project, ...rule }, index) => ({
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
  inScope({ id, project }: Session): Rule[] {
    const configured = this.#configured.filter(({ scope_id }) => scope_id === null || scope_id === project)
    return [...configured, ...this.#saved.all(project, id)]
  }

  list(principal: Principal): Rule[] {
    const saved = this.#db.select().from(rules).orderBy(sql`rowid`).all()
    return [...this.#configured, ...saved].filter((rule) => this.#concerns(principal, rule))
  }

  save(principal: Principal, rule: Omit<Rule, 'id' | 'created_by'>): void {
    if (rule.scope === 'global' && principal.role !== 'administrator') {
      throw new HostError(
        'denied',
        'Only an administrator can save a global rule. Answer for the project or the session.',
      )
    }
    this.#db
      .insert(rules)
      .values({ ...rule, id: newId('rule'), created_by: principal.user })
      .run()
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
    this.#db
      .delete(rules)
      .where(and(eq(rules.scope, 'session'), eq(rules.scope_id, id)))
      .run()
  }

  #concerns(principal: Principal, { scope, scope_id }: Rule): boolean {
    if (scope_id === null) return true
    if (scope === 'project') return this.#team.isInProject(principal, scope_id)
    const session = this.#db.select().from(sessions).where(eq(sessions.id, scope_id)).get()
    return session !== undefined && this.#team.reaches(principal, session)
  }
}
