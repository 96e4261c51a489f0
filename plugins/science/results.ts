import { z } from '#sdk'

const ResponseDigest = z.object({
  url: z.string(),
  sha256: z.string(),
  bytes: z.int(),
  hashed: z.enum(['response_bytes', 'decoded_content']),
  request_body: z.string().optional().describe('What was sent, if the request was a POST.'),
})
export type ResponseDigest = z.output<typeof ResponseDigest>

const Provenance = z.object({
  database: z.string(),
  source: z.string(),
  request_url: z.string(),
  query: z.string(),
  filters: z.record(z.string(), z.unknown()),
  retrieved_at: z.int().describe('Epoch milliseconds.'),
  normalization_version: z.int(),
  responses: z.array(ResponseDigest),
  response_sha256: z.string(),
})
export type Provenance = z.output<typeof Provenance>

const keptVersion = z.string().nullable().describe('The version that keeps this. Null without the data plugin.')

const ScienceRecord = z.object({
  id: z.string(),
  title: z.string(),
  url: z.string(),
  type: z.string(),
  attributes: z.record(z.string(), z.unknown()),
})
export type ScienceRecord = z.output<typeof ScienceRecord>

export const SearchResult = z.object({
  database: z.string(),
  source: z.string(),
  query: z.string(),
  count: z.int(),
  total: z.int().nullable().describe('All the hits that the upstream counts, if it says.'),
  results: z.array(ScienceRecord).describe('Each has id, title, url, type and attributes.'),
  next_cursor: z.string().nullable(),
  out_of_reach: z.int().describe('Hits that the upstream counts, and will not serve.'),
  dropped: z.int().describe('Rows that had no id.'),
  warnings: z.array(z.string()),
  cached: z.boolean(),
  version_id: keptVersion,
  request_url: z.string(),
  provenance: Provenance,
})
export type SearchResult = z.output<typeof SearchResult>

export const FetchResult = SearchResult.extend({
  missing: z.array(z.string()).describe('The ids, as you gave them, that have no record.'),
  resolved: z.record(z.string(), z.string()).describe("Each id that you gave and that differs from its record's."),
})
export type FetchResult = z.output<typeof FetchResult>

export const DownloadResult = z.object({
  path: z.string(),
  bytes: z.int(),
  sha256: z.string(),
  warnings: z.array(z.string()),
  version_id: keptVersion,
  provenance: Provenance,
})
export type DownloadResult = z.output<typeof DownloadResult>

const LostPath = z.object({ endpoint: z.string(), path: z.string() })
export type LostPath = z.output<typeof LostPath>

export const CanaryResult = z.object({
  id: z.string(),
  status: z.enum(['ok', 'degraded', 'drift', 'unreachable']),
  message: z.string(),
  missing: z.object({ required: z.array(LostPath), expected: z.array(LostPath) }),
  checked_at: z.int().describe('Epoch milliseconds.'),
  duration_ms: z.int(),
  mirrored: z.boolean().describe('A mirror answered, so this says nothing of the live service.'),
})
export type CanaryResult = z.output<typeof CanaryResult>
