import { cellObserver } from 'labhost/plugins/kernel/contract'
import { definePlugin, maskedColumns } from '#sdk'
import { provenance } from './contract.ts'
import { migrations, steps, uses } from './tables.ts'
import { lastWrittenBy } from './writers.ts'

export default definePlugin({
  id: 'provenance',
  apiVersion: 1,
  summary: 'Logs what each statement used, and which cell or call read or wrote which file.',
  provides: { provenance, cellObserver },
  migrations,
  masks: [maskedColumns(uses, ['path']), maskedColumns(steps, ['code', 'facts'])],
  ownFiles: ({ db, session }) => lastWrittenBy(db, session),
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
