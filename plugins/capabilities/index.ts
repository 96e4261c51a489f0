import { defineMethod, definePlugin, optional, z } from 'labhost'
import { kernels, SandboxStatus } from 'labhost/plugins/kernel/contract'
import { models } from 'labhost/plugins/llm/contract'

const capabilities = defineMethod({
  name: 'capabilities',
  summary: 'Say what this caller can use: the flags that are on, and the methods.',
  example: 'host.capabilities()["methods"]',
  input: z.strictObject({}),
  output: z.object({
    flags: z.array(z.string()),
    methods: z.array(z.string()),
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
  summary: 'Find the methods that best match some words.',
  example: 'host.search_capabilities("protein database")',
  input: z.strictObject({ query: z.string().trim().min(1).max(500), limit: z.int().min(1).max(50).default(5) }),
  output: z.array(
    z.object({
      name: z.string(),
      summary: z.string(),
      input_schema: z.record(z.string(), z.unknown()),
      example: z.string(),
    }),
  ),
  policy: { effect: 'read', default: 'allow', essential: true },
  quiet: true,
})

export default definePlugin({
  id: 'capabilities',
  apiVersion: 1,
  summary: 'Lets a caller find out what it can do.',
  methods: { capabilities, search },
  needs: { kernels, models: optional(models) },
  activate: ({ host, needs, settings }) => ({
    capabilities: async (_, { caller, frame, session }) => ({
      flags: [...settings.flags],
      methods: host.methods(caller).map(({ name }) => name),
      model: needs.models?.current() ?? null,
      sandbox: {
        ...(await needs.kernels.sandbox()),
        ...(settings.egress.machineNetwork.includes(session.project) && { direct_network: true }),
      },
      policy: { ...frame.policy },
    }),

    async search({ query, limit }, { caller }) {
      const { default: MiniSearch } = await import('minisearch')
      const methods = host.methods(caller)
      const index = new MiniSearch({ idField: 'name', fields: ['name', 'summary', 'description', 'example'] })
      index.addAll(methods)
      const hits = index.search(query, { boost: { name: 3 }, fuzzy: 0.2, prefix: (term) => term.length > 2 })
      return hits
        .slice(0, limit)
        .flatMap(({ id }) => methods.filter(({ name }) => name === id))
        .map(({ name, summary, input_schema, example }) => ({
          name,
          summary,
          input_schema,
          example: example ?? `host.${name}(${(input_schema.required ?? []).join(', ')})`,
        }))
    },
  }),
})
