import { HostError, z } from '#sdk'
import type { SearchResult } from '../results.ts'
import type { Connector } from './connector.ts'
import { envelope } from './envelope.ts'
import { readId } from './ids.ts'
import { readPages } from './pages.ts'
import type { Retrieval } from './retrieval.ts'
import { versionWarnings } from './versions.ts'
import { lacking, unknownName } from './wording.ts'

interface Search {
  query: string
  /** As `readFilters` gave them. */
  filters: Record<string, unknown>
  limit: number
  cursor?: string
}

export async function search(retrieval: Retrieval, asked: Search): Promise<SearchResult> {
  const { connector, tools } = retrieval
  const { query, filters, limit, cursor } = asked
  const { rows: found, ...paged } = await readPages(retrieval, {
    identity: [connector.id, connector.version ?? 1, query, filters],
    paging: connector.paging ?? { by: 'none' },
    limit,
    cursor,
    ask: (position) =>
      connector.search?.({ query, filters, ...position, ...tools }) ?? Promise.reject(lacking(connector, 'search')),
  })
  const rows = [...new Map(found.map((row) => [row.id, row])).values()]
  const askedId = readId(connector, query)
  const answers = rows.flatMap((row) => (row.id === askedId?.id ? { asked: askedId, row } : []))
  for (const warning of versionWarnings(connector, answers)) retrieval.warn(warning)
  return { ...envelope(retrieval, asked, rows), ...paged }
}

/** The filters in the manifest's order and spelling, so that equal searches look equal. `None` means unset. */
export function readFilters({ id, filters = {} }: Connector, given: Record<string, unknown> = {}): Search['filters'] {
  const names = Object.keys(filters)
  const unknown = Object.keys(given).find((name) => !names.includes(name))
  if (unknown !== undefined) throw unknownName(`filter for ${id}`, unknown, names)

  const set = Object.entries(filters).filter(([name]) => given[name] !== undefined && given[name] !== null)
  return Object.fromEntries(
    set.map(([name, schema]) => {
      const parsed = z.safeParse(schema, given[name])
      if (parsed.success) return [name, parsed.data]
      const reason = parsed.error.issues[0]?.message.replace(/^Invalid (input|option): /, '')
      throw new HostError('invalid_input', `Bad filter "${name}" for ${id}: ${reason}.`)
    }),
  )
}
