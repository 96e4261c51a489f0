import { definePlugin } from '#sdk'
import { sessionHistory } from './contract.ts'
import { History } from './history.ts'
import { methods } from './methods.ts'
import { needs } from './needs.ts'
import { Options } from './options.ts'
import { masks, migrations } from './tables.ts'

export default definePlugin({
  id: 'session',
  apiVersion: 1,
  summary: 'Checkpoints of the workspace, branches, reverts and recovery.',
  options: Options,
  methods,
  needs,
  provides: { sessionHistory },
  migrations,
  masks,
  recover: ({ db, session }) => new History(db, session).noteCrash(),
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
