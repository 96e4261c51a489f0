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
  release: z.string().optional().describe('Of the data, where the database gives it.'),
  licence: z.string().optional(),
  cite: z.string().optional(),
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
  genome_build: z.string().optional().describe('The assembly that any coordinates are on.'),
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

export const RunResult = SearchResult.extend({
  operation: z.string(),
  unmapped: z.array(z.string()).describe('The ids, as you gave them, that the database does not know.'),
})
export type RunResult = z.output<typeof RunResult>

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

/** Mildest first. */
export const CanaryStatus = z.enum(['ok', 'degraded', 'unreachable', 'drift'])

export const CanaryResult = z.object({
  id: z.string(),
  status: CanaryStatus.describe('The worst of its operations.'),
  message: z.string(),
  missing: z.object({ required: z.array(LostPath), expected: z.array(LostPath) }),
  operations: z.array(z.object({ name: z.string(), status: CanaryStatus, message: z.string() })).optional(),
  release: z.string().optional(),
  changes: z.array(z.string()).optional().describe('What is not as it was at the run before.'),
  checked_at: z.int().describe('Epoch milliseconds.'),
  duration_ms: z.int(),
  mirrored: z.boolean().describe('A mirror answered, so this says nothing of the live service.'),
})
export type CanaryResult = z.output<typeof CanaryResult>
