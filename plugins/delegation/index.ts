import { definePlugin } from '#sdk'
import { methods } from './methods.ts'
import { needs } from './needs.ts'
import { Options } from './options.ts'
import { markUnfinishedLost } from './records.ts'
import { masks, migrations } from './tables.ts'

export default definePlugin({
  id: 'delegation',
  apiVersion: 1,
  summary: 'Child agents, each with its own kernel and no more rights than its parent.',
  options: Options,
  methods,
  needs,
  migrations,
  masks,
  recover: markUnfinishedLost,
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
