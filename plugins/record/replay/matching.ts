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
  /** The entries that answer this question, in the order in which they did. */
  unused: string[]
}

const comparedChars = 2000
const shownChars = 600

/** The taped calls of one cell. They are matched by method and arguments, so threads may make them in any order. */
export class TapedCalls {
  readonly #byQuestion = new Map<string, Waiting>()

  add(name: string, { method, args }: TapeEntry): void {
    const question = { method, args: canonical(args) }
    const waiting = this.#byQuestion.get(keyOf(question)) ?? { ...question, unused: [] }
    this.#byQuestion.set(keyOf(question), waiting)
    waiting.unused.push(name)
  }

  take(question: CallKey): string | undefined {
    return this.#byQuestion.get(keyOf(question))?.unused.shift()
  }

  get unused(): number {
    return [...this.#byQuestion.values()].reduce((sum, { unused }) => sum + unused.length, 0)
  }

  explainDrift(asked: CallKey): string {
    const opening = `Drift: the tape has no answer to ${show(asked)}.`
    if (this.#byQuestion.has(keyOf(asked))) return `${opening} This cell made that call fewer times.`
    const ranked = [...this.#byQuestion.values()].map((taped) => ({
      taped,
      dissimilarity: dissimilarity(asked, taped),
    }))
    const [nearest] = ranked.sort((a, b) => a.dissimilarity - b.dissimilarity)
    return nearest
      ? `${opening} The nearest taped call is ${show(nearest.taped)}.`
      : `${opening} This cell made no taped call.`
  }
}

function keyOf({ method, args }: CallKey): string {
  return `${method} ${args}`
}

function show({ method, args }: CallKey): string {
  return `${method}(${clip(args, shownChars)})`
}

function dissimilarity(asked: CallKey, taped: CallKey): number {
  const edits = distance(asked.args.slice(0, comparedChars), taped.args.slice(0, comparedChars))
  return edits + (asked.method === taped.method ? 0 : comparedChars)
}
