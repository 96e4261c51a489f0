import { Capability } from 'labhost/plugins/capabilities/contract'
import { defineMethod, z } from '#sdk'
import { CanaryResult, DownloadResult, FetchResult, RunResult, SearchResult } from './results.ts'

export const maxIds = 10_000

const database = z.string().trim().toLowerCase().max(100).describe('An id from science.list_databases.')
const timeout = z.number().min(1).max(120).default(30).describe('Seconds for each request.')
const fresh = z.boolean().optional().describe('Ask the database even if the cache has the answer.')
const id = z.union([z.string().max(500), z.int()])

const Database = z.object({
  id: z.string(),
  source: z.string(),
  summary: z.string(),
  domain: z.string(),
  type: z.string(),
  licence: z.string().nullable(),
  cite: z.string().nullable(),
  operations: z.array(z.string()),
  filters: z.array(z.string()),
  filter_help: z.record(z.string(), z.string()),
  formats: z.array(z.string()),
  example: z.object({ query: z.string(), id: z.string() }),
})
export type Database = z.output<typeof Database>

const asksUpstream = {
  effect: 'network',
  default: 'allow',
  group: 'science',
  untrusted: true,
  guarded: true,
  target: (input: { database: string }) => input.database,
} as const

// The methods that ask an upstream have no deadline of their own: each of their requests has one.
export const methods = {
  listDatabases: defineMethod({
    name: 'science.list_databases',
    summary: 'List the science databases, with their operations, query syntax, filters and download formats.',
    example: 'host.science.list_databases("chemistry")',
    input: z.strictObject({ domain: z.string().trim().toLowerCase().max(100).default('all') }),
    output: z.object({
      domain: z.string(),
      count: z.int(),
      databases: z.array(Database),
      refused: z
        .array(z.object({ id: z.string(), message: z.string() }))
        .describe('Added manifests that cannot be used.'),
    }),
    policy: { effect: 'read', default: 'allow', group: 'science', taped: true },
    quiet: true,
    viewable: true,
  }),

  describe: defineMethod({
    name: 'science.describe',
    summary: "Give the arguments and an example of each of a database's operations.",
    example: 'host.science.describe("gtex")',
    input: z.strictObject({ database }),
    output: Database.extend({
      operations: z.array(
        Capability.pick({ name: true, summary: true, input_schema: true, example: true }).extend({
          example_input: z.record(z.string(), z.unknown()),
        }),
      ),
    }),
    policy: { effect: 'read', default: 'allow', group: 'science', taped: true },
    quiet: true,
    viewable: true,
  }),

  run: defineMethod({
    name: 'science.run',
    summary: "Run one of a database's operations. In a cell, that is also host.science.DATABASE.OPERATION(...).",
    description: 'search_capabilities finds the operation for a question, and science.describe gives its arguments.',
    example: 'host.science.run("gtex", "expression", {"gene": "TP53"})',
    input: z.strictObject({
      database,
      operation: z.string().trim().toLowerCase().max(100),
      input: z.record(z.string(), z.unknown()).default({}),
      limit: z.int().min(1).max(500).optional().describe('Default: 100 if the database pages, and otherwise all.'),
      cursor: z.string().max(8000).optional().describe('The next_cursor of the page before.'),
      timeout,
      fresh,
    }),
    output: RunResult.extend(FetchResult.pick({ missing: true, resolved: true }).partial().shape),
    policy: { ...asksUpstream, target: ({ database, operation }) => `${database}/${operation}` },
    timeout: null,
  }),

  search: defineMethod({
    name: 'science.search',
    summary: 'Search a public database of proteins, structures, genes, compounds, papers, variants or trials.',
    description:
      'UniProt, RCSB PDB, Ensembl, ChEMBL, PubChem, arXiv, OpenAlex and others: see science.list_databases. ' +
      'A failure is an error, so an empty result means that nothing matched. In a cell, ' +
      'host.science.iter yields every page, and .to_df() turns a result into a DataFrame.',
    example: 'host.science.search("uniprot", "gene:EGFR", filters={"organism_id": 9606})',
    input: z.strictObject({
      database,
      query: z.string().trim().min(1).max(2000),
      limit: z.int().min(1).max(500).default(10),
      cursor: z.string().max(8000).optional().describe('The next_cursor of the page before.'),
      filters: z.record(z.string(), z.unknown()).optional(),
      timeout,
      fresh,
    }),
    output: SearchResult,
    policy: asksUpstream,
    timeout: null,
  }),

  fetch: defineMethod({
    name: 'science.fetch',
    summary: 'Get full records by id or accession from a public science database.',
    description:
      'Ids may be as pasted: "p00533", "PMID:123", a DOI or the URL of a record. Results keep their order. An ' +
      'obsolete entry comes marked as that, a merged id gives the record that remains, and either brings a ' +
      'warning, as does another version than the one named.',
    example: 'host.science.fetch("uniprot", ["P00533", "P04637"])',
    input: z.strictObject({
      database,
      ids: z.union([z.array(id.nullable()).max(maxIds), z.string().max(500_000), z.int()], {
        error: `expected an id, or a list of at most ${maxIds} ids that are strings or whole numbers`,
      }),
      timeout,
      fresh,
    }),
    output: FetchResult,
    policy: asksUpstream,
    timeout: null,
  }),

  download: defineMethod({
    name: 'science.download',
    summary: 'Save a sequence (FASTA), structure (mmCIF) or molecule (SDF) from a public database as a file.',
    description:
      "The file appears once it has all come and begins as its format does. A transcript's fasta is its cDNA; the " +
      'formats cdna, cds, protein and genomic choose one.',
    example: 'host.science.download("pdb", "6LU7", "mmcif")',
    input: z.strictObject({
      database,
      id,
      format: z.string().trim().toLowerCase().max(100),
      path: z.string().min(1).max(4096).optional().describe('Default: ID.EXTENSION in the workspace.'),
      timeout: timeout.describe('Seconds that the upstream may stay silent.'),
      overwrite: z.boolean().default(false).describe('Replace a different file of that name.'),
    }),
    output: DownloadResult,
    policy: { ...asksUpstream, untrusted: false },
    timeout: null,
  }),

  canary: defineMethod({
    name: 'science.canary',
    summary: 'Check that each connector still understands its upstream, and store the outcome.',
    description:
      'It bypasses the cache, and checks each field that a connector reads. It probes neither downloads nor ' +
      'second pages.',
    input: z.strictObject({
      databases: z.array(database).min(1).max(1000).optional().describe('Default: all that are enabled.'),
      timeout,
    }),
    output: z.object({ connectors: z.array(CanaryResult) }),
    policy: { effect: 'network', default: 'allow', group: 'science', untrusted: true },
    timeout: null,
  }),

  capture: defineMethod({
    name: 'science.capture',
    summary:
      'Send the probes of a connector, and give the body that each endpoint answers. "labhost plugin record" calls it.',
    input: z.strictObject({ database, timeout }),
    output: z.object({
      bodies: z.record(z.string(), z.string()).describe("By the name of the fixture's file."),
      failures: z.array(z.string()),
    }),
    policy: asksUpstream,
    timeout: null,
    quiet: true,
  }),

  canaryHistory: defineMethod({
    name: 'science.canary_history',
    summary: 'List the stored outcomes of the canary, newest first for each connector.',
    input: z.strictObject({
      databases: z.array(database).min(1).max(1000).optional().describe('Default: all.'),
      limit: z.int().min(1).max(1000).default(10).describe('For each connector.'),
    }),
    output: z.object({ connectors: z.array(CanaryResult) }),
    policy: { effect: 'read', default: 'allow', group: 'science', taped: true, untrusted: true },
    quiet: true,
    viewable: true,
  }),
}
