import { some } from '#lib/wording'
import { HostError, z } from '#sdk'
import type { SearchResult } from '../results.ts'
import type { Connector, Row, SearchPage } from './connector.ts'
import { type Position, readCursor, writeCursor } from './cursor.ts'
import { envelope, type KnownRow } from './envelope.ts'
import { drift } from './failures.ts'
import { lookUp } from './fetch.ts'
import { readId } from './ids.ts'
import type { Retrieval } from './retrieval.ts'
import { versionWarnings } from './versions.ts'
import { unknownName } from './wording.ts'

const maxEmptyPages = 20

interface Search {
  query: string
  /** As `readFilters` gave them. */
  filters: Record<string, unknown>
  limit: number
  cursor?: string
}

/** A hit whose row is absent is known only by its id so far. */
interface Hit {
  id: string | undefined
  row?: Row
}

interface Page {
  hits: Hit[]
  total: number | undefined
  /** How many hits have been served, these included. */
  served: number
  next: Position | undefined
  /** The upstream gave fewer than were asked for. */
  isShort: boolean
}

export async function search(retrieval: Retrieval, asked: Search): Promise<SearchResult> {
  const { connector } = retrieval
  const { query, filters, limit, cursor } = asked
  const identity = [connector.id, connector.version ?? 1, query, filters]
  const start = cursor === undefined ? { offset: 0, skip: 0 } : readCursor(identity, cursor)

  let page = await readPage(retrieval, asked, start, limit)
  const hits = [...page.hits]
  // An empty page need not be the last. It is passed over, or it would read as "no results".
  for (let empties = 0; page.next && hits.length < limit && (!page.isShort || hits.length === 0); ) {
    if (hits.length === 0 && ++empties === maxEmptyPages) {
      throw new HostError(
        'upstream_error',
        `${connector.source} sent ${empties} empty pages in a row. Try again later.`,
      )
    }
    page = await readPage(retrieval, asked, page.next, limit - hits.length)
    hits.push(...page.hits)
  }

  const rows = await rowsFor(retrieval, hits)
  const askedId = readId(connector, query)
  const answers = rows.flatMap((row) => (row.id === askedId?.id ? { asked: askedId, row } : []))
  for (const warning of versionWarnings(connector, answers)) retrieval.warn(warning)
  const outOfReach = countOutOfReach(connector, page)
  if (outOfReach > 0 && !page.next) {
    retrieval.warn(
      `${connector.source} counts ${page.total} hits but serves only ${page.served}: the other ${outOfReach} are out of reach. Narrow the search, or split it by a filter.`,
    )
  }
  return {
    ...envelope(retrieval, asked, rows),
    total: page.total ?? null,
    next_cursor: page.next ? writeCursor(identity, page.next) : null,
    out_of_reach: outOfReach,
  }
}

async function readPage(retrieval: Retrieval, { query, filters }: Search, at: Position, wanted: number): Promise<Page> {
  const { connector, request, warn } = retrieval
  const { paging, source } = connector
  const { offset, token, skip } = at
  const reach = reachOf(connector)
  const size = Math.min(paging.by === 'none' ? skip + wanted : paging.size, skip + wanted, reach - offset)
  const page = await retrieval.run(() => connector.search({ query, filters, size, offset, token, request, warn }))

  const all = hitsOf(page)
  const end = offset + all.length
  const total = page.total ?? at.total ?? (paging.by === 'none' ? all.length : undefined)
  if (total !== undefined && !(Number.isSafeInteger(total) && total >= 0)) throw drift(connector, `a total of ${total}`)
  const hasMore = {
    none: false,
    token: Boolean(page.next),
    offset: total === undefined ? all.length >= size : end < total,
  }[paging.by]
  const isStuck = paging.by === 'token' ? hasMore && page.next === token : hasMore && all.length === 0
  if (isStuck || (end === 0 && !hasMore && total)) {
    throw new HostError('upstream_error', `${source} counts more hits, but did not send them. Try again later.`)
  }

  const hits = all.slice(skip, skip + wanted)
  const following = hasMore && end < reach && { offset: end, token: page.next, skip: Math.max(0, skip - all.length) }
  const next = skip + wanted < all.length ? { offset, token, skip: skip + wanted } : following
  return { hits, total, served: end, next: next ? { ...next, total } : undefined, isShort: all.length < size }
}

function hitsOf(page: SearchPage): Hit[] {
  return 'rows' in page ? page.rows.map((row) => ({ id: row.id, row })) : page.ids.map((id) => ({ id }))
}

async function rowsFor(retrieval: Retrieval, hits: Hit[]): Promise<KnownRow[]> {
  const unique = [...new Map(retrieval.withIds(hits).map((hit) => [hit.id, hit])).values()]
  const bareIds = unique.filter(({ row }) => !row).map(({ id }) => id)
  const details = await lookUp(retrieval, 'fetch', bareIds)
  const undescribed = bareIds.filter((id) => !details.has(id))
  if (undescribed.length > 0) {
    retrieval.isPartial = true
    retrieval.warn(`${retrieval.connector.source} found ${some(undescribed)}, but sent no details for them.`)
  }
  return unique.map(({ id, row }) =>
    row ? { ...row, id } : (details.get(id) ?? { id, title: id, attributes: { details_missing: true } }),
  )
}

function reachOf({ paging }: Connector): number {
  return (paging.by !== 'none' && paging.reach) || Number.POSITIVE_INFINITY
}

function countOutOfReach(connector: Connector, { total = 0, served, next }: Page): number {
  return Math.max(0, total - (next ? reachOf(connector) : served))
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
