import { definePlugin } from '#sdk'
import { kernelReach } from '../sandbox/network/reach.ts'
import { markUnfinishedCellsLost, scrubCells, unfinishedWork } from './cell-store.ts'
import { kernels } from './contract.ts'
import { lastWrittenByCells, scrubFileUses } from './file-uses.ts'
import { methods } from './methods.ts'
import { Options } from './options.ts'
import { scrubSpills } from './outputs/spill.ts'
import { migrations } from './tables.ts'

export default definePlugin({
  id: 'kernel',
  apiVersion: 1,
  summary: 'A persistent IPython kernel for each session.',
  options: Options,
  env: { python: 'LABHOST_KERNEL_PYTHON', envDir: 'LABHOST_ENV_DIR' },
  methods,
  provides: { kernels },
  migrations,
  eager: true,
  network: ({ options, settings }) => kernelReach(options, settings),
  scrub({ db, session, secrets, mask }) {
    scrubCells(db, session.id, mask)
    scrubFileUses(db, session.id, mask)
    scrubSpills({ secrets, session })
  },
  activate: async (context) => (await import('./activate.ts')).activate(context),
  recover: ({ db, session }) => markUnfinishedCellsLost(db, session.id),
  ownFiles: ({ db, session }) => lastWrittenByCells(db, session),
  retain: ({ db, session }) => unfinishedWork(db, session.id),
  preflight: async (context) => (await import('./diagnose.ts')).checkSandbox(context),
  diagnose: async (context) => (await import('./diagnose.ts')).checkPython(context),
})
