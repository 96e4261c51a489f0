import { defineMethod, z } from '#sdk'
import { RemoteJob, Retrieval, Version } from '../contract.ts'
import { byPath, byVersion, id, path, reads } from './shared.ts'

export const inferredBases = ['read', 'watched', 'received'] as const
export const Basis = z
  .enum(['declared', 'restored', 'materialised', ...inferredBases])
  .describe(
    'Found by the host are "read" (a step opened the file), "watched" (with no sandbox, a library or subprocess ' +
      'seems to have) and "received" (a step was given it by a search, a job or artifact_path).',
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

const code = z.string().nullable().describe('Of the producing cell.')

const Making = z.object({
  retrievals: z.array(Retrieval.extend(cited)),
  remote_jobs: z.array(RemoteJob.extend(cited)),
  calls: z.array(z.string()).describe('The methods that its steps called.'),
  steps: z
    .array(z.object({ cell_id: z.string(), code: z.string(), language: z.literal('r').optional() }))
    .describe('The statements that it needed, in order.'),
  script: z.string().describe('Those statements, which make it again under "labhost run".'),
  complete: z.boolean().describe('False if an input may be missing.'),
  gaps: z.array(z.string()).describe('Why it is not complete.'),
})
export type Making = z.output<typeof Making>

export const Why = z.object({
  filename: z.string(),
  version_id: z.string().nullable().describe('Null unless this session has saved these bytes.'),
  changed: z.boolean().describe('The file is no longer as its cell left it.'),
  session_id: z.string().nullable(),
  producing_cell_id: z.string().nullable(),
  code,
  inputs: z.array(
    z.object({
      filename: z.string(),
      version_id: z.string().nullable(),
      checksum: z.string().nullable().describe('Of the bytes that were read, if they were kept.'),
      changed: z.boolean().describe('The file now differs from what was read, or is gone.'),
      producing_cell_id: z.string().nullable().describe('Null unless a cell wrote it.'),
      input_of: z.int().nullable().describe('The index of the input that it went into. Null for the file itself.'),
      basis: Basis,
    }),
  ),
  ...Making.shape,
})
export type Why = z.output<typeof Why>

export const Lineage = Version.extend({
  producer_inferred: z.boolean(),
  inferred: z.boolean().describe('Version 0.1.0 stored it, so its inputs are all that its kernel had read.'),
  code,
  inputs: z.array(Input).describe('Its own, and then those of the files among them that cells made.'),
  unresolved_inputs: z.array(UnresolvedInput).describe('Inputs that no version stands for, and why.'),
  ...Making.shape,
})
export type Lineage = z.output<typeof Lineage>

export const Graph = z.object({
  root: z.string(),
  nodes: z.array(
    Node.extend({ depth: z.int(), response_sha256: z.string().optional().describe('If a database gave it.') }),
  ),
  edges: z.array(
    z.object({ from: z.string().describe('The end nearer the root.'), to: z.string(), direction, ...link }),
  ),
  truncated: z.boolean().describe('A limit stopped the walk before its end.'),
})
export type Graph = z.output<typeof Graph>

export const Change = z.object({
  version_id: z.string(),
  filename: z.string(),
  change: z
    .enum(['edited', 'gone', 'superseded', 'unchecked'])
    .describe('Its file has other bytes, or is gone; a later version has other content; or the host could not look.'),
  newer_version_id: z.string().nullable(),
})
export type Change = z.output<typeof Change>

const policy = { ...reads, group: ['artifacts', 'data'], target: byVersion }

export const lineageMethods = {
  lineage: defineMethod({
    name: 'lineage',
    summary: 'Show the statements, the input files and the database responses behind a version of an artifact.',
    example: 'host.lineage[saved["version_id"]]["inputs"]',
    input: z.strictObject({ version_id: id }),
    output: Lineage,
    policy,
    viewable: true,
  }),

  why: defineMethod({
    name: 'why',
    summary: 'Show what made a file: its inputs, its steps, and a script that makes it again. It need not be saved.',
    example: 'print(host.why("umap.png")["script"])',
    input: z.strictObject({ path }),
    output: Why,
    policy: { ...policy, guarded: true, target: byPath },
    timeout: null,
  }),

  lineageChanges: defineMethod({
    name: 'lineage.changes',
    summary: 'List what has changed since a version was made, among its own file and its inputs.',
    example: 'host.lineage.changes(saved["version_id"])["changes"]',
    input: z.strictObject({ version_id: id }),
    output: z.object({ changes: z.array(Change) }),
    policy,
    timeout: null,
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
