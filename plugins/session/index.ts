import { definePlugin } from '#sdk'
import { Copies } from './checkpoints/copies.ts'
import { sessionHistory } from './contract.ts'
import { History } from './history.ts'
import { methods } from './methods.ts'
import { needs } from './needs.ts'
import { Options } from './options.ts'
import { migrations } from './tables.ts'

export default definePlugin({
  id: 'session',
  apiVersion: 1,
  summary: 'Checkpoints of the workspace, branches, reverts and recovery.',
  options: Options,
  methods,
  needs,
  provides: { sessionHistory },
  migrations,
  scrub: ({ db, session, mask }) => new History(db, session).scrub(mask),
  recover({ db, session }) {
    new History(db, session).noteCrash()
    new Copies(session).removeDrafts()
  },
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
