import { distance } from 'fastest-levenshtein'
import { clip } from '#lib/wording'
import type { TapeEntry } from '../format.ts'
import { canonical } from '../json.ts'

interface CallKey {
  method: string
  /** Canonical JSON. */
  args: string
}

interface Waiting extends CallKey {
  /** The entries that answer this call, in the order in which they did. */
  unused: string[]
}

const comparedChars = 2000
const shownChars = 600

/** The taped calls of one cell. They are matched by method and arguments, so threads may make them in any order. */
export class TapedCalls {
  readonly #byKey = new Map<string, Waiting>()

  add(name: string, { method, args }: TapeEntry): void {
    const key = { method, args: canonical(args) }
    const waiting = this.#byKey.get(textOf(key)) ?? { ...key, unused: [] }
    this.#byKey.set(textOf(key), waiting)
    waiting.unused.push(name)
  }

  take(key: CallKey): string | undefined {
    return this.#byKey.get(textOf(key))?.unused.shift()
  }

  get unused(): number {
    return [...this.#byKey.values()].reduce((sum, { unused }) => sum + unused.length, 0)
  }

  explainDrift(asked: CallKey): string {
    const opening = `Drift: the tape has no answer to ${show(asked)}.`
    if (this.#byKey.has(textOf(asked))) return `${opening} This cell made that call fewer times.`
    const ranked = [...this.#byKey.values()].map((taped) => ({
      taped,
      dissimilarity: dissimilarity(asked, taped),
    }))
    const [nearest] = ranked.sort((a, b) => a.dissimilarity - b.dissimilarity)
    return nearest
      ? `${opening} The nearest taped call is ${show(nearest.taped)}.`
      : `${opening} This cell made no taped call.`
  }
}

function textOf({ method, args }: CallKey): string {
  return `${method} ${args}`
}

function show({ method, args }: CallKey): string {
  return `${method}(${clip(args, shownChars)})`
}

function dissimilarity(asked: CallKey, taped: CallKey): number {
  const edits = distance(asked.args.slice(0, comparedChars), taped.args.slice(0, comparedChars))
  return edits + (asked.method === taped.method ? 0 : comparedChars)
}
