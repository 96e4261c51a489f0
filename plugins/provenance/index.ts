import { cellObserver } from 'labhost/plugins/kernel/contract'
import { definePlugin, maskedColumns } from '#sdk'
import { provenance } from './contract.ts'
import { migrations, uses } from './tables.ts'
import { lastWrittenBy } from './writers.ts'

export default definePlugin({
  id: 'provenance',
  apiVersion: 1,
  summary: 'Logs which cell or call read or wrote which file.',
  provides: { provenance, cellObserver },
  migrations,
  masks: [maskedColumns(uses, ['path'])],
  ownFiles: ({ db, session }) => lastWrittenBy(db, session),
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
