import { distance } from 'fastest-levenshtein'
import { stringifyJson } from '#lib/json'
import { clip } from '#lib/wording'

const comparedChars = 2000
const shownChars = 600

/** The taped calls of one cell. They are matched by method and arguments, so threads may make them in any order. */
export class TapedCalls {
  /** For each call, the entries that have yet to answer it, in the order in which they did. */
  readonly #calls = new Map<string, { method: string; args: string; unused: string[] }>()

  add(name: string, method: string, input: unknown): void {
    const args = canonical(input)
    const call = this.#calls.get(`${method} ${args}`) ?? { method, args, unused: [] }
    this.#calls.set(`${method} ${args}`, call)
    call.unused.push(name)
  }

  take(method: string, input: unknown): string | undefined {
    return this.#calls.get(`${method} ${canonical(input)}`)?.unused.shift()
  }

  has(method: string): boolean {
    return [...this.#calls.values()].some((call) => call.method === method)
  }

  get unused(): number {
    return [...this.#calls.values()].reduce((sum, { unused }) => sum + unused.length, 0)
  }

  explainDrift(method: string, input: unknown): string {
    const args = canonical(input)
    const opening = `Drift: the tape has no answer to ${method}(${clip(args, shownChars)}).`
    if (this.#calls.has(`${method} ${args}`)) return `${opening} This cell made that call fewer times.`
    const ranked = [...this.#calls.values()].map((taped) => {
      const edits = distance(args.slice(0, comparedChars), taped.args.slice(0, comparedChars))
      return { ...taped, edits: edits + (method === taped.method ? 0 : comparedChars) }
    })
    const [nearest] = ranked.sort((a, b) => a.edits - b.edits)
    return nearest
      ? `${opening} The nearest taped call is ${nearest.method}(${clip(nearest.args, shownChars)}).`
      : `${opening} This cell made no taped call.`
  }
}

/** The same text for the same value, in whatever order its keys were given. */
function canonical(value: unknown): string {
  const sorted = (_: string, item: unknown): unknown =>
    typeof item === 'object' && item !== null && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item
  return stringifyJson(value ?? null, sorted)
}
