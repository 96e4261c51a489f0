import { definePlugin } from '#sdk'
import { needs, Options } from './context.ts'
import { methods } from './methods.ts'
import { migrations, scrub } from './snapshots.ts'

export default definePlugin({
  id: 'restore',
  apiVersion: 1,
  summary: 'Brings variables back after a restart, a crash or a mistake.',
  options: Options,
  methods,
  needs,
  migrations,
  scrub,
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
