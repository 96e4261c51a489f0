import { kernels, SandboxStatus } from 'labhost/plugins/kernel/contract'
import { models } from 'labhost/plugins/llm/contract'
import { clip } from '#lib/wording'
import { defineMethod, definePlugin, optional, z } from '#sdk'
import { Capability, databaseListing } from './contract.ts'
import { entriesOf, namesOf } from './entries.ts'

const capabilities = defineMethod({
  name: 'capabilities',
  summary: 'Say what this caller can use: the flags that are on, and the methods.',
  example: 'host.capabilities()["methods"]',
  output: z.object({
    flags: z.array(z.string()),
    methods: z.array(z.string()),
    cell_functions: z.array(z.string()).describe('What `host` also has in a cell.'),
    model: z.string().nullable().describe('The configured language model, if there is one.'),
    sandbox: SandboxStatus,
    policy: z
      .looseObject({ mode: z.enum(['restricted', 'unrestricted']) })
      .describe('How a parent agent has narrowed this caller.'),
  }),
  policy: { effect: 'read', default: 'allow', essential: true },
  quiet: true,
})

const search = defineMethod({
  name: 'search_capabilities',
  summary: 'Find the methods and database operations that best match a question, or some words.',
  example: 'host.search_capabilities("protein database")',
  input: z.strictObject({ query: z.string().trim().min(1).max(500), limit: z.int().min(1).max(50).default(5) }),
  output: z.array(Capability),
  policy: { effect: 'read', default: 'allow', essential: true },
  quiet: true,
})

export default definePlugin({
  id: 'capabilities',
  apiVersion: 1,
  summary: 'Lets a caller find out what it can do.',
  methods: { capabilities, search },
  needs: { kernels, models: optional(models), listing: optional(databaseListing) },
  activate: ({ host, needs, settings }) => ({
    capabilities: async (_, { caller, frame, session }) => ({
      flags: [...settings.flags],
      methods: host.methods(caller).map(({ name }) => name),
      cell_functions: host.methods(caller).some(({ name }) => name === needs.listing?.method)
        ? (needs.listing?.cellFunctions ?? []).map(({ name }) => name)
        : [],
      model: needs.models?.current() ?? null,
      sandbox: {
        ...(await needs.kernels.sandbox(session)),
        ...(!session.remote && settings.egress.machineNetwork.includes(session.project) && { direct_network: true }),
      },
      policy: { ...frame.policy },
    }),

    async search({ query, limit }, { caller, notice }) {
      const { rank } = await import('./rank.ts')
      const entries = entriesOf(host.methods(caller), needs.listing)
      const { hits, isAnswered } = rank(entries, query)
      if (!isAnswered) {
        const ids = namesOf(entries, 'database').join(', ') || 'none'
        notice('no_match', `No method or database matches all of "${clip(query, 100)}". The databases are: ${ids}.`)
      }
      return hits.slice(0, limit).map(({ capability }) => capability)
    },
  }),
})
