import { z } from 'zod'
import { matchesGlob } from '#lib/glob'

const Request = z.object({
  hist_access_type: z.enum(['range', 'tail', 'search']).catch('tail'),
  output: z.boolean().catch(false),
  n: z.number().nullish().catch(null),
  start: z.number().nullish().catch(null),
  stop: z.number().nullish().catch(null),
  pattern: z.string().nullish().catch(null),
  unique: z.boolean().catch(false),
})

interface Entry {
  line: number
  code: string
  shown: string | null
}

const maxEntries = 10_000

/** What this notebook has run. The kernel keeps none, which would be a second, unmasked copy of every cell. */
export class History {
  readonly #entries: Entry[] = []

  add(entry: Entry): void {
    if (this.#entries.push(entry) > maxEntries) this.#entries.shift()
  }

  answer(content: object): object {
    const { hist_access_type: type, output, n, start, stop, pattern, unique } = Request.parse(content)
    let found = this.#entries
    if (type === 'range') found = found.filter(({ line }) => line >= (start ?? 0) && line < (stop ?? Infinity))
    if (type === 'search') found = found.filter(({ code }) => matchesGlob(pattern ?? '*', code))
    if (unique) found = [...new Map(found.map((entry) => [entry.code, entry])).values()].sort((a, b) => a.line - b.line)
    if (n && type !== 'range') found = found.slice(-n)
    return { status: 'ok', history: found.map(({ line, code, shown }) => [1, line, output ? [code, shown] : code]) }
  }
}
