// Reads as many of an upstream's pages as one answer needs.

import { some } from '#lib/wording'
import { HostError } from '#sdk'
import type { SearchResult } from '../results.ts'
import type { Paging, Row, SearchPage, SearchRequest } from './connector.ts'
import { type Position, readCursor, writeCursor } from './cursor.ts'
import type { KnownRow } from './envelope.ts'
import { drift } from './failures.ts'
import { lookUp } from './fetch.ts'
import type { Retrieval } from './retrieval.ts'

const maxEmptyPages = 20

interface Listing {
  /** Whatever makes it differ from another. A cursor holds for this alone. */
  identity: unknown
  paging: Paging
  limit: number
  cursor: string | undefined
  ask(position: Pick<SearchRequest, 'size' | 'offset' | 'token'>): Promise<SearchPage>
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

export async function readPages(
  retrieval: Retrieval,
  listing: Listing,
): Promise<{ rows: KnownRow[] } & Pick<SearchResult, 'total' | 'next_cursor' | 'out_of_reach'>> {
  const { connector } = retrieval
  const { identity, paging, limit, cursor } = listing
  const start = cursor === undefined ? { offset: 0, skip: 0 } : readCursor(identity, cursor)

  let page = await readPage(retrieval, listing, start, limit)
  const hits = [...page.hits]
  // An empty page need not be the last. It is passed over, or it would read as "no results".
  for (let empties = 0; page.next && hits.length < limit && (!page.isShort || hits.length === 0); ) {
    if (hits.length === 0 && ++empties === maxEmptyPages) {
      throw new HostError(
        'upstream_error',
        `${connector.source} sent ${empties} empty pages in a row. Try again later.`,
      )
    }
    page = await readPage(retrieval, listing, page.next, limit - hits.length)
    hits.push(...page.hits)
  }

  const rows = await rowsFor(retrieval, hits)
  const outOfReach = countOutOfReach(paging, page)
  if (outOfReach > 0 && !page.next) {
    retrieval.warn(
      `${connector.source} counts ${page.total} hits but serves only ${page.served}: the other ${outOfReach} are out of reach. Narrow the search, or split it by a filter.`,
    )
  }
  const next_cursor = page.next ? writeCursor(identity, page.next) : null
  return { rows, total: page.total ?? null, next_cursor, out_of_reach: outOfReach }
}

async function readPage(retrieval: Retrieval, { paging, ask }: Listing, at: Position, wanted: number): Promise<Page> {
  const { connector } = retrieval
  const { source } = connector
  const { offset, token, skip } = at
  const reach = reachOf(paging)
  const size = Math.min(paging.by === 'none' ? skip + wanted : paging.size, skip + wanted, reach - offset)
  const page = await retrieval.run(() => ask({ size, offset, token }))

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
  const known = retrieval.withIds(hits)
  const bareIds = [...new Set(known.flatMap(({ id, row }) => (row ? [] : id)))]
  const details = await lookUp(retrieval, 'fetch', bareIds)
  const undescribed = bareIds.filter((id) => !details.has(id))
  if (undescribed.length > 0) {
    retrieval.isPartial = true
    retrieval.warn(`${retrieval.connector.source} found ${some(undescribed)}, but sent no details for them.`)
  }
  return known.map(({ id, row }) =>
    row ? { ...row, id } : (details.get(id) ?? { id, title: id, attributes: { details_missing: true } }),
  )
}

function reachOf(paging: Paging): number {
  return (paging.by !== 'none' && paging.reach) || Number.POSITIVE_INFINITY
}

function countOutOfReach(paging: Paging, { total = 0, served, next }: Page): number {
  return Math.max(0, total - (next ? reachOf(paging) : served))
}
