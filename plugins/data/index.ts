import { definePlugin } from '#sdk'
import { needs } from './context.ts'
import { artifactStore } from './contract.ts'
import { methods } from './methods/index.ts'
import { Options } from './options.ts'
import { neededByLineage, removeOrphans } from './store/upkeep.ts'
import { masks, migrations } from './tables.ts'

export default definePlugin({
  id: 'data',
  apiVersion: 1,
  summary: 'Versioned artifacts, their lineage, and SQL over the record.',
  options: Options,
  methods,
  needs,
  provides: { artifactStore },
  migrations,
  masks,
  python: new URL('./data.py', import.meta.url),
  recover: ({ db, session }) => removeOrphans(db, session),
  retain: ({ db, session }) => neededByLineage(db, session),
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
