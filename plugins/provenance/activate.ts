import type { CellObserver } from 'labhost/plugins/kernel/contract'
import type { PluginContext } from '#sdk'
import { authorshipOf } from './authorship.ts'
import type { Provenance } from './contract.ts'
import { UseLog } from './log.ts'
import { createRecorder } from './recorder.ts'
import { StepLog } from './step-log.ts'
import { createTracer } from './trace.ts'
import { writerQueries } from './writers.ts'

export function activate(context: PluginContext): { provenance: Provenance; cellObserver: CellObserver } {
  const log = new UseLog(context.db)
  const steps = new StepLog(context.db)
  const { onReport, afterCall, ...recorder } = createRecorder(log, steps, context)
  return {
    cellObserver: { onReport, afterCall },
    provenance: {
      ...recorder,
      reads: (sessionId, span, limit) => log.reads(sessionId, span, limit),
      writes: (sessionId) => log.writesByCells(sessionId),
      readsOf: (step) => log.readsOf(step),
      steps: (frameId, cellId) => steps.inFrame(frameId, cellId),
      tracer: (isVisible) => createTracer(log, steps, isVisible),
      ...writerQueries(log),
      authorship: (session, kernels) => authorshipOf(log, session, context.host.sessions(), kernels),
    },
  }
}
