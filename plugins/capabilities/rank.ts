import MiniSearch from 'minisearch'
import type { Entry } from './entries.ts'

const stopWords = new Set(
  'a about an and by can do for from host how i in into is it my of on or the to what with'.split(' '),
)

function processTerm(word: string): string | null {
  const term = word.toLowerCase()
  return term && !stopWords.has(term) ? term.replace(/(?<=\w\w[^su])s$/, '') : null
}

interface Ranking {
  /** The best first. */
  hits: Entry[]
  /** A hit has every word of the query, or is a database that it names. */
  isAnswered: boolean
}

/** A hit has at least half of the query's words, or is a database that the query names. */
export function rank(entries: Entry[], query: string): Ranking {
  const index = new MiniSearch({ fields: ['keywords', 'text'], processTerm })
  index.addAll(entries.map(({ keywords, text }, id) => ({ id, keywords, text })))
  const words: string[] = MiniSearch.getDefault('tokenize')(query).filter(processTerm)
  const terms = new Set(words.map(processTerm))
  const isNamed = (id: number): boolean => entries[id]?.kind === 'database' && terms.has(processTerm(entries[id].name))

  const found = index
    .search(query, {
      boost: { keywords: 3 },
      boostDocument: (id) => (isNamed(id) ? 5 : 1),
      fuzzy: (term) => term.length > 5 && 1,
      prefix: (term) => term.length > 3,
    })
    .filter(({ id, queryTerms }) => isNamed(id) || queryTerms.length * 2 >= terms.size)
  return {
    hits: found.flatMap(({ id }) => entries[id] ?? []),
    isAnswered: found.some(({ id, queryTerms }) => isNamed(id) || queryTerms.length === terms.size),
  }
}
