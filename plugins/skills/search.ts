import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import MiniSearch, { type SearchOptions } from 'minisearch'
import { moduleOf } from './names.ts'
import type { Skill } from './visible.ts'

/** A skill says what it is for at its top. The rest is detail that would match nearly any query. */
const indexedChars = 4000
const stopWords = new Set(
  'a an and are as at be by can do for from how i in is it me my of on or that the this to use what when with'.split(
    ' ',
  ),
)

/** One changed letter makes a short word, or one with a digit, into a different word. */
const lenient: SearchOptions = {
  prefix: (term) => term.length >= 3,
  fuzzy: (term) => (/^\p{L}{6,}$/u.test(term) ? 0.25 : false),
  maxFuzzy: 2,
}

function tokenize(text: string): string[] {
  // The index of a very long word is slow to search, and nobody types one.
  return text.split(/[^\p{L}\p{M}\p{N}]+/u).filter((word) => word && word.length <= 64)
}

function singular(word: string): string {
  return word.toLowerCase().replace(/(?<=\p{L}{2}[^s])s$/u, '')
}

/** Ranks skills by BM25. An index holds only one caller's skills, so scores say nothing of any others. */
export class SkillSearch {
  readonly #indexes = new LRUCache<string, MiniSearch>({ max: 4 })

  async rank(skills: Skill[], query: string): Promise<{ skill: Skill; score: number }[]> {
    const boost = { name: 6, description: 3 }
    const hits = (await this.#indexOf(skills)).search(query, { ...lenient, boost })
    const scores = new Map<number, number>(hits.map(({ id, score }) => [id, score]))
    const best = hits[0]?.score ?? 0
    return skills
      .flatMap((skill, id) => {
        const score = moduleOf(skill.name) === moduleOf(query) ? best + 1 : scores.get(id)
        return score === undefined ? [] : [{ skill, score }]
      })
      .sort((a, b) => b.score - a.score)
  }

  async #indexOf(skills: Skill[]): Promise<MiniSearch> {
    const documents = skills.map(({ name, declaredName, description, instructions }, id) => ({
      id,
      name: `${name} ${declaredName}`,
      description,
      instructions: instructions.slice(0, indexedChars),
    }))
    const key = hash('sha256', JSON.stringify(documents))
    const cached = this.#indexes.get(key)
    if (cached) return cached
    const index = new MiniSearch({
      fields: ['name', 'description', 'instructions'],
      tokenize,
      processTerm: (word) => (stopWords.has(word.toLowerCase()) ? null : singular(word)),
    })
    await index.addAllAsync(documents, { chunkSize: 20 })
    this.#indexes.set(key, index)
    return index
  }
}

/** The skills that a name could mean: those that declare it, or else those whose names have all of its words. */
export function namedLike(skills: Skill[], wanted: string): Skill[] {
  const declaring = skills.filter(({ declaredName }) => moduleOf(declaredName) === moduleOf(wanted))
  if (declaring.length > 0) return declaring
  const index = new MiniSearch({ fields: ['name'], tokenize, processTerm: singular })
  index.addAll(skills.map(({ name }, id) => ({ id, name })))
  return index.search(wanted, { ...lenient, combineWith: 'AND' }).flatMap(({ id }) => skills[id] ?? [])
}
