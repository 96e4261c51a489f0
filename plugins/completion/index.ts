import { definePlugin } from '#sdk'
import { completion } from './contract.ts'
import { methods } from './methods.ts'
import { needs } from './needs.ts'
import { Options } from './options.ts'
import { withdrawUnconfirmed } from './submissions.ts'
import { masks, migrations } from './tables.ts'

export default definePlugin({
  id: 'completion',
  apiVersion: 1,
  summary: 'Accepts the result of a task only if it agrees with what the host recorded.',
  options: Options,
  methods,
  needs,
  provides: { completion },
  migrations,
  masks,
  recover: withdrawUnconfirmed,
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
