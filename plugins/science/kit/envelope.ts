import { hash } from 'node:crypto'
import type { Provenance, ResponseDigest, ScienceRecord, SearchResult } from '../results.ts'
import type { Connector, Row } from './connector.ts'
import { withoutTags } from './markup.ts'
import type { Retrieval } from './retrieval.ts'
import { obsoleteWarnings } from './versions.ts'

export type KnownRow = Row & { id: string }
type Asked = Pick<Provenance, 'query' | 'filters'>

/** What a search and a fetch both answer with. */
export function envelope(
  retrieval: Retrieval,
  asked: Asked,
  rows: KnownRow[],
  type = retrieval.connector.type,
): SearchResult {
  const { connector, exchanges, dropped, warn, release, builds } = retrieval
  for (const warning of obsoleteWarnings(connector, rows)) warn(warning)
  if (dropped > 0) warn(`${dropped} row(s) from ${connector.source} had no id, and were left out.`)

  const digests = exchanges.map(({ digest }) => digest)
  const provenance = { ...provenanceOf(connector, asked, digests), ...(release && { release }) }
  return {
    database: connector.id,
    source: connector.source,
    query: asked.query,
    count: rows.length,
    total: rows.length,
    results: rows.map((row) => toRecord(connector, row, type)),
    ...(builds.size > 0 && { genome_build: [...builds].join(', ') }),
    next_cursor: null,
    out_of_reach: 0,
    dropped,
    warnings: [...retrieval.warnings],
    cached: false,
    version_id: null,
    request_url: provenance.request_url,
    provenance,
  }
}

export function provenanceOf(connector: Connector, { query, filters }: Asked, responses: ResponseDigest[]): Provenance {
  const { licence, cite } = connector
  const digests = responses.map(({ sha256 }) => sha256).join('|')
  return {
    database: connector.id,
    source: connector.source,
    ...(licence && { licence }),
    ...(cite && { cite }),
    request_url: responses[0]?.url ?? '',
    query,
    filters,
    retrieved_at: Date.now(),
    normalization_version: connector.version ?? 1,
    responses,
    response_sha256: responses.length === 1 ? digests : hash('sha256', digests),
  }
}

function toRecord(
  connector: Connector,
  { id, title, url, attributes, obsolete }: KnownRow,
  type: string,
): ScienceRecord {
  const status = obsolete && { obsolete: true, obsolete_reason: obsolete.reason, replaced_by: obsolete.replacedBy }
  const details = tidied({ ...status, ...attributes }) as ScienceRecord['attributes'] | undefined
  return {
    id,
    title: withoutTags(String(title ?? '')) || id,
    url: url ?? connector.link(id),
    type,
    attributes: details ?? {},
  }
}

/** Without tags or blanks, and undefined if nothing is left. Zero and false are values. */
function tidied(value: unknown): unknown {
  if (value === null) return undefined
  if (typeof value === 'string') return withoutTags(value) || undefined
  if (typeof value !== 'object') return value
  const kept = Object.entries(value)
    .map(([key, child]) => [key, tidied(child)])
    .filter(([, child]) => child !== undefined)
  if (kept.length === 0) return undefined
  return Array.isArray(value) ? kept.map(([, child]) => child) : Object.fromEntries(kept)
}
