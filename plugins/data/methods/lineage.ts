import { defineMethod, z } from '#sdk'
import { RemoteJob, Retrieval, Version } from '../contract.ts'
import { byVersion, id, reads } from './shared.ts'

export const inferredBases = ['read', 'watched', 'received'] as const
export const Basis = z
  .enum(['declared', 'restored', 'materialised', ...inferredBases])
  .describe(
    'Inferred are "read" (the kernel opened the file), "watched" (a library or subprocess seems to have) ' +
      'and "received" (the kernel was given it by a search, a job or artifact_path).',
  )
export type Basis = z.output<typeof Basis>

export const UnresolvedInput = z.object({
  path: z.string().nullable().describe('Null when the entry stands for several.'),
  reason: z.enum(['changed', 'unreadable', 'too_large', 'too_many']),
  message: z.string(),
})
export type UnresolvedInput = z.output<typeof UnresolvedInput>

export const Node = z.object({
  version_id: z.string(),
  external: z.boolean().describe("It is another session's, so nothing else is known of it."),
  ...Version.pick({
    artifact_id: true,
    filename: true,
    content_type: true,
    checksum: true,
    path: true,
    producing_cell_id: true,
  }).partial().shape,
})
export type Node = z.output<typeof Node>

const link = { inferred: z.boolean(), basis: Basis }
const cited = { inferred: z.boolean(), cell_id: z.string().nullable() }
const direction = z.enum(['up', 'down'])

export const Input = Node.extend(link)

export const Lineage = Version.extend({
  producer_inferred: z.boolean(),
  code: z.string().nullable().describe('Of the producing cell.'),
  inputs: z.array(Input),
  unresolved_inputs: z.array(UnresolvedInput).describe('Inputs that no version stands for, and why.'),
  retrievals: z.array(Retrieval.extend(cited)),
  remote_jobs: z.array(RemoteJob.extend(cited)),
})
export type Lineage = z.output<typeof Lineage>

export const Graph = z.object({
  root: z.string(),
  nodes: z.array(Node.extend({ depth: z.int() })),
  edges: z.array(
    z.object({ from: z.string().describe('The end nearer the root.'), to: z.string(), direction, ...link }),
  ),
  truncated: z.boolean().describe('A limit stopped the walk before its end.'),
})
export type Graph = z.output<typeof Graph>

const policy = { ...reads, group: ['artifacts', 'data'], target: byVersion }

export const lineageMethods = {
  lineage: defineMethod({
    name: 'lineage',
    summary: 'Show the cell, the input files and the database responses behind a version of an artifact.',
    example: 'host.lineage[saved["version_id"]]["inputs"]',
    input: z.strictObject({ version_id: id }),
    output: Lineage,
    policy,
    viewable: true,
  }),

  lineageGraph: defineMethod({
    name: 'lineage.graph',
    summary: 'Walk provenance up to all that a version was made from, or down to all that was made from it.',
    example: 'host.lineage.graph(saved["version_id"], "up", max_depth=3)',
    input: z.strictObject({
      version_id: id,
      direction: direction.default('up'),
      max_depth: z.int().min(0).optional().describe('Default: 32.'),
      max_nodes: z.int().positive().optional().describe('Default: 500.'),
    }),
    output: Graph,
    policy,
    viewable: true,
  }),
}
