import { kernels } from 'labhost/plugins/kernel/contract'
import { defineMethod, definePlugin, z } from '#sdk'

const Matrix = z.object({ type: z.string(), dtype: z.string().nullable(), shape: z.array(z.number()).nullable() })
const Table = z.object({ shape: z.array(z.number()), columns: z.record(z.string(), z.string()) })
const Matrices = z.record(z.string(), Matrix)

const state = defineMethod({
  name: 'adata_state',
  summary: 'Describe an AnnData variable: its size, and the columns, types and shapes of its parts.',
  example: 'host.adata_state("adata")',
  input: z.strictObject({ name: z.string().max(200).default('adata') }),
  output: z.object({
    n_obs: z.number(),
    n_vars: z.number(),
    X: Matrix.nullable(),
    obs: Table,
    var: Table,
    obsm: Matrices,
    varm: Matrices,
    obsp: Matrices,
    layers: Matrices,
    uns: Matrices,
  }),
  policy: { effect: 'read', default: 'allow' },
})

export default definePlugin({
  id: 'anndata',
  apiVersion: 1,
  summary: "Describes the AnnData objects in a kernel's memory.",
  methods: { state },
  needs: { kernels },
  python: new URL('summary.py', import.meta.url),
  activate: ({ needs }) => ({
    state: async ({ name }, call) =>
      state.output.parse(await needs.kernels.inspect(call, { topic: 'summary', arguments: { name, kind: 'AnnData' } })),
  }),
})
