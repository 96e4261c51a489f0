import { defineConfig, defineMethod, definePlugin, z } from 'labhost'
import { bundled } from 'labhost/plugins'

const weigh = defineMethod({
  name: 'endurance.weigh',
  summary: 'The bytes of JavaScript objects and buffers that are left after a full collection.',
  input: z.strictObject({}),
  output: z.number(),
  policy: { effect: 'read', default: 'allow' },
})

/** Garbage would hide a slow leak from `/metrics`. */
const scales = definePlugin({
  id: 'endurance',
  apiVersion: 1,
  methods: { weigh },
  activate: () => ({
    weigh() {
      if (!globalThis.gc) throw new Error('The host needs --expose-gc.')
      globalThis.gc()
      const { heapUsed, external } = process.memoryUsage()
      return heapUsed + external
    },
  }),
})

const { archive, sshConfig, root } = JSON.parse(process.env.ENDURANCE ?? '')

export default defineConfig({
  plugins: [...bundled, scales],
  log: { format: 'json' },
  retention: { sessionDays: 1, auditDays: 1 },
  rules: ['mcp.call', 'kernel.allocate'].map((method) => ({ method, decision: 'allow' as const })),
  egress: { origins: [archive] },
  options: { 'remote-compute': { sshConfig, targets: { box: { root, python: process.env.LABHOST_KERNEL_PYTHON } } } },
})
