import { CellStatus } from 'labhost/plugins/kernel/contract'
import { defineMethod, z } from '#sdk'
import { Version } from '../contract.ts'
import { id } from './shared.ts'

const Value = z.union([z.string(), z.number(), z.boolean(), z.null()])
export const Params = z.union([z.array(Value).max(10_000), z.record(z.string(), Value)], {
  error: 'expected a list of plain values for "?", or a dict of them for ":name"',
})
export type Params = z.output<typeof Params>

const FrameStatus = z
  .enum(['new', 'running', 'completed', 'failed'])
  .describe('"new" before its first cell, "running" during one, and otherwise how its last one ended.')

export const FrameSummary = z.object({
  frame_id: z.string(),
  session_id: z.string(),
  parent_id: z.string().nullable(),
  name: z.string().nullable(),
  depth: z.int(),
  status: FrameStatus,
  cell_count: z.int(),
  created_at: z.int(),
})
export type FrameSummary = z.output<typeof FrameSummary>

const FrameDetail = FrameSummary.extend({
  mode: z.literal('detail'),
  children: z.array(z.string()),
  artifacts: z
    .array(Version.pick({ artifact_id: true, version_id: true, filename: true, content_type: true, size_bytes: true }))
    .describe('Every version that the frame saved, oldest first.'),
  page: z.int(),
  page_size: z.int(),
  has_more: z.boolean(),
  cells: z.array(
    z.object({
      cell_id: z.string(),
      status: CellStatus,
      code: z.string(),
      stdout: z.string(),
      files_written: z.array(z.string()),
      created_at: z.int(),
    }),
  ),
})

const FrameList = z.object({
  mode: z.enum(['search', 'browse']),
  frames: z.array(FrameSummary).describe('Newest first.'),
  total: z.int(),
})

const policy = { effect: 'read', default: 'allow', group: 'data' } as const

export const historyMethods = {
  query: defineMethod({
    name: 'query',
    summary:
      "Run read-only SQL (SQLite) over this session's artifacts and lineage, and the project's frames and cells.",
    description:
      'query.schema lists the tables. A result that is too large is an error, and is never cut silently. It takes ' +
      'one SELECT, with the JSON functions and REGEXP. Blobs come as hex, integers past 2^53 as text, and times ' +
      'as epoch milliseconds.',
    example: 'host.query("SELECT filename, size_bytes FROM my_artifacts WHERE size_bytes > ?", [1000], df=True)',
    input: z.strictObject({
      sql: z.string().trim().min(1).max(100_000),
      params: Params.optional(),
      limit: z.int().min(0).optional().describe('The most rows to return.'),
      df: z.boolean().default(false).describe('A DataFrame in a cell. Elsewhere, {columns, rows}.'),
    }),
    output: z.union([
      z.array(z.record(z.string(), Value)),
      z.object({ columns: z.array(z.string()), rows: z.array(z.array(Value)) }),
    ]),
    policy,
  }),

  querySchema: defineMethod({
    name: 'query.schema',
    summary: 'List the tables that query can read, with their columns.',
    output: z.record(z.string(), z.array(z.string())),
    policy,
    quiet: true,
  }),

  frames: defineMethod({
    name: 'frames',
    summary: "Browse or search the project's sessions and child agents, or show one with its cells and artifacts.",
    example: 'host.frames(pattern="leiden|umap")["frames"]',
    input: z.strictObject({
      frame_id: id.optional().describe('The frame to show in detail.'),
      pattern: z.string().min(1).max(2000).optional().describe('A regex over names, code and stdout, in any case.'),
      status: FrameStatus.optional(),
      roots_only: z.boolean().default(true).describe("Only sessions. A match in a child counts as its session's."),
      page: z.int().min(0).default(0).describe("Of a frame's cells, or of a list."),
      page_size: z.int().min(1).max(200).default(50).describe('Cells on a page.'),
      limit: z.int().min(1).max(1000).default(50).describe('Frames in a list.'),
    }),
    output: z.discriminatedUnion('mode', [FrameDetail, FrameList]),
    policy: { ...policy, untrusted: true, taped: true },
  }),
}
