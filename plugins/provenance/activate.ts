import type { CellObserver } from 'labhost/plugins/kernel/contract'
import type { PluginContext } from '#sdk'
import { authorshipOf } from './authorship.ts'
import type { Provenance } from './contract.ts'
import { UseLog } from './log.ts'
import { createRecorder } from './recorder.ts'
import { writerQueries } from './writers.ts'

export function activate(context: PluginContext): { provenance: Provenance; cellObserver: CellObserver } {
  const log = new UseLog(context.db)
  const { onReport, afterCall, ...recorder } = createRecorder(log, context)
  return {
    cellObserver: { onReport, afterCall },
    provenance: {
      ...recorder,
      reads: (sessionId, span, limit) => log.reads(sessionId, span, limit),
      ...writerQueries(log),
      authorship: (session, kernels) => authorshipOf(log, session, context.host.sessions(), kernels),
    },
  }
}
