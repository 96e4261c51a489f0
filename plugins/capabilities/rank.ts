import MiniSearch from 'minisearch'
import type { Entry } from './entries.ts'

const stopWords = new Set(
  `a about an and are as at be been by can do does find for from get has have host how i in into is it its me mine my need of on or
  that the there these this to was what when where which who with`.split(/\s+/),
)

/** Without its ending, so that "expressed" finds "expression". */
function processTerm(word: string): string | null {
  const term = word.toLowerCase()
  if (!term || stopWords.has(term)) return null
  return term.replace(/(?<=\w\w[^su])s$/, '').replace(/(?<=\w{4})(ation|ated|ating|ate|ion|ing|ed|ment|ie|y|e)$/, '')
}

interface Ranking {
  /** The best first. */
  hits: Entry[]
  /** A hit has every word of the query, or is an operation that has two, or whose database it names. */
  isAnswered: boolean
}

/** A hit has at least half of the query's words, or is a database that the query names. An operation needs fewer. */
export function rank(entries: Entry[], query: string): Ranking {
  const index = new MiniSearch({ fields: ['keywords', 'source', 'text'], processTerm })
  index.addAll(entries.map(({ keywords, source, text }, id) => ({ id, keywords, source, text })))
  const words: string[] = MiniSearch.getDefault('tokenize')(query).filter(processTerm)
  const terms = new Set(words.map(processTerm))
  const isOperation = (id: number): boolean => entries[id]?.kind === 'database'
  const isNamed = (id: number): boolean => isOperation(id) && terms.has(processTerm(entries[id]?.name ?? ''))

  const all = index.search(query, {
    boost: { keywords: 3, source: 2 },
    boostDocument: (id) => (isNamed(id) ? 5 : 1) * (entries[id]?.isOff ? 0.7 : 1),
    fuzzy: (term) => term.length > 5 && 1,
    prefix: (term) => term.length > 3,
  })
  // A question names genes, drugs and diseases, which are in no summary.
  const known = new Set(all.flatMap(({ queryTerms }) => queryTerms))
  const found = all.filter(
    ({ id, queryTerms }) => isNamed(id) || queryTerms.length * 2 >= (isOperation(id) ? known.size - 1 : terms.size),
  )
  return {
    hits: found.flatMap(({ id }) => entries[id] ?? []),
    isAnswered: found.some(
      ({ id, queryTerms }) =>
        isNamed(id) || queryTerms.length === terms.size || (isOperation(id) && queryTerms.length >= 2),
    ),
  }
}
