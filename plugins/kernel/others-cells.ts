import { some } from '#lib/wording'
import type { Caller, Notice } from '#sdk'
import type { RanBy } from './contract.ts'

export function ranBy({ principal, session, surface }: Caller): RanBy {
  return { user: principal?.user ?? session.user, surface }
}

const keyOf = (caller: Caller): string => JSON.stringify([ranBy(caller), caller.clientId])

/** What the clients that share a kernel have done in it, so that each hears of the others' work. */
export class OthersCells {
  #count = 0
  /** By client, its last cell. */
  readonly #clients = new Map<string, RanBy & { at: number }>()
  /** By variable, the last cell that bound, changed or deleted it. */
  readonly #changedAt = new Map<string, number>()

  /** Returns what the caller has missed since its last cell. */
  begin(caller: Caller): Notice[] {
    const since = this.#clients.get(keyOf(caller))?.at ?? 0
    const missed = this.#count - since
    const notices = missed > 0 ? [this.#notice(since, missed)] : []
    this.#clients.set(keyOf(caller), { ...ranBy(caller), at: ++this.#count })
    return notices
  }

  end(variables: Iterable<string>): void {
    for (const name of variables) this.#changedAt.set(name, this.#count)
  }

  #notice(since: number, missed: number): Notice {
    const others = [...this.#clients.values()].filter(({ at }) => at > since)
    const who = some([...new Set(others.map(({ user, surface }) => `${user}, through ${surface}`))])
    const names = [...this.#changedAt].flatMap(([name, at]) => (at > since ? name : [])).sort()
    const cells = `${missed} cell${missed === 1 ? '' : 's'}`
    const changed = names.length > 0 ? `These variables changed: ${some(names, 50)}.` : 'No variable changed.'
    return {
      kind: 'others_cells',
      message: `Someone else (${who}) has run ${cells} here${since > 0 ? ' since your last' : ''}. ${changed}`,
    }
  }
}
