import type { CellObserver } from 'labhost/plugins/kernel/contract'
import type { PluginContext } from '#sdk'
import { authorshipOf } from './authorship.ts'
import type { Provenance } from './contract.ts'
import { UseLog } from './log.ts'
import { Recorder } from './recorder.ts'
import { writerQueries } from './writers.ts'

export function activate(context: PluginContext): { provenance: Provenance; cellObserver: CellObserver } {
  const log = new UseLog(context.db)
  const recorder = new Recorder(log, context)
  return {
    cellObserver: recorder,
    provenance: {
      recordRead: (call, path, stamp) => recorder.recordRead(call, path, stamp),
      recordChange: (call, path, change, isCopy) => recorder.recordChange(call, path, change, isCopy),
      reportCount: () => recorder.reportCount,
      reads: (sessionId, span, limit) => log.reads(sessionId, span, limit),
      ...writerQueries(log),
      authorship: (session, kernels) => authorshipOf(log, session, context.host.sessions(), kernels),
    },
  }
}
