// Goes back from the steps that wrote a file, to all that they needed.
import type { CellUse, Origin, Slice, Trace, TracedRead, Tracer } from './contract.ts'
import { gapsOf, inferredGap, missingGap } from './gaps.ts'
import type { UseLog } from './log.ts'
import { scriptOf, statementsOf } from './script.ts'
import { contentPart } from './stamps.ts'
import type { StepLog } from './step-log.ts'
import type { StepKey } from './steps.ts'

export function createTracer(uses: UseLog, steps: StepLog, isVisible: (sessionId: string) => boolean): Tracer {
  function writerOf({ path, stamp }: { path: string; stamp: string | null }, read?: CellUse): CellUse | undefined {
    const candidates = (stamp === null ? [] : uses.writesOf(contentPart(stamp))).filter(
      (write) => isVisible(write.session_id) && (write.frame_id !== read?.frame_id || write.id < read.id),
    )
    // Without a supervisor, every kernel in a workspace may see the write that one of them makes.
    const certain = candidates.filter((write) => write.is_certain)
    const likely = certain.length > 0 ? certain : candidates
    return likely.find((write) => write.path === path) ?? likely[0]
  }

  function sliceFrom(roots: StepKey[], seen: Set<string>): Slice {
    const slice: Slice = { steps: [], reads: [], gaps: [] }
    const waiting = [...roots]
    for (const key of waiting) {
      if (seen.size === seen.add(`${key.frame_id} ${key.id}`).size) continue
      const step = steps.get(key)
      if (!step || !isVisible(step.session_id)) {
        slice.gaps.push(missingGap)
        continue
      }
      slice.steps.push(step)
      for (const gap of gapsOf(step)) slice.gaps.push(gap)
      for (const read of uses.readsOf(key)) slice.reads.push(read)
      for (const id of step.needs) waiting.push({ frame_id: key.frame_id, id })
    }
    slice.reads.sort((a, b) => a.id - b.id)
    return slice
  }

  function sliceOf(origin: Origin, seen = new Set<string>()): Slice {
    if (Array.isArray(origin)) return sliceFrom(origin, seen)
    const { session_id, frame_id, generation, id, step } = origin
    if (step !== null) return sliceFrom([{ frame_id, id: step }], seen)
    const reads = uses.reads(session_id, { frame_id, generation, before: id }).reverse()
    return { steps: [], reads, gaps: [inferredGap] }
  }

  function trace(origin: Origin, path: string | null): Trace {
    const seen = new Set<string>()
    const slices: Slice[] = []
    const reads = new Map<string, TracedRead>()
    const waiting: [Origin, TracedRead | null][] = [[origin, null]]
    for (const [from, feeds] of waiting) {
      const slice = sliceOf(from, seen)
      slices.push(slice)
      for (const read of slice.reads) {
        const key = `${read.stamp} ${read.path}`
        const writer = writerOf(read, read)
        if (reads.has(key) || isOwnWork(read, writer)) continue
        const traced = { ...read, writer, feeds }
        reads.set(key, traced)
        if (writer) waiting.push([writer, traced])
      }
    }
    const all = slices.flatMap((slice) => slice.steps)
    const statements = statementsOf(all)
    const written = [path, ...[...reads.values()].map((read) => read.writer?.path)]
    return {
      statements: statements.map(({ cell_id, code }) => ({ cell_id, code })),
      script: scriptOf(statements, written),
      reads: [...reads.values()],
      steps: all,
      gaps: [...new Set(slices.flatMap((slice) => slice.gaps))],
    }
  }

  return { writerOf, sliceOf, trace, isOwnWork, lastWrite: (sessionIds, path) => uses.lastWrite(sessionIds, path) }
}

function isOwnWork(read: CellUse, writer: CellUse | undefined): boolean {
  return read.step !== null && writer?.frame_id === read.frame_id && writer.step === read.step
}
