import { definePlugin, maskedColumns } from '#sdk'
import { markUnfinishedCellsLost, unfinishedWork } from './cell-store.ts'
import { kernels } from './contract.ts'
import { methods } from './methods.ts'
import { needs } from './needs.ts'
import { Options } from './options.ts'
import { scrubSpills } from './outputs/spill.ts'
import { cells, migrations } from './tables.ts'

export default definePlugin({
  id: 'kernel',
  apiVersion: 1,
  summary: 'A persistent Jupyter kernel for each session.',
  options: Options,
  methods,
  needs,
  provides: { kernels },
  migrations,
  eager: true,
  masks: [maskedColumns(cells, ['code', 'outputs', 'notices', 'files_written'])],
  scrub: scrubSpills,
  activate: async (context) => (await import('./activate.ts')).activate(context),
  recover: ({ db, session }) => markUnfinishedCellsLost(db, session),
  retain: ({ db, session }) => unfinishedWork(db, session.id),
})
