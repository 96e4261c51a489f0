// Goes back from the steps that wrote a file, to all that they needed.
import type { CellUse, Origin, Slice, Trace, TracedRead, Tracer } from './contract.ts'
import { gapsOf, inferredGap, missingGap } from './gaps.ts'
import type { UseLog } from './log.ts'
import { scriptOf, statementsOf } from './script.ts'
import { contentPart } from './stamps.ts'
import type { StepLog } from './step-log.ts'
import type { Step, StepKey } from './steps.ts'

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
    for (let next = roots; next.length > 0; next = firstTurns(slice.steps).filter((turn) => !seen.has(nameOf(turn))))
      extend(slice, next, seen)
    slice.reads.sort((a, b) => a.id - b.id)
    return slice
  }

  /** Of the loops whose header alone is among these steps. A script runs a loop whole, so it needs what a turn needs. */
  function firstTurns(found: Step[]): Step[] {
    const entered = new Set(found.map(({ frame_id, part_of = 0 }) => nameOf({ frame_id, id: part_of })))
    return found
      .filter((step) => /^for\b/.test(step.code ?? '') && !entered.has(nameOf(step)))
      .flatMap(
        ({ frame_id, cell_id, id }) => steps.inFrame(frame_id, cell_id).find(({ part_of }) => part_of === id) ?? [],
      )
  }

  function extend(slice: Slice, roots: StepKey[], seen: Set<string>): void {
    const waiting = [...roots]
    for (const key of waiting) {
      if (seen.size === seen.add(nameOf(key)).size) continue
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
      statements: statements.map(({ cell_id, code, language }) => ({ cell_id, code, ...(language && { language }) })),
      script: scriptOf(statements, written),
      reads: [...reads.values()],
      steps: all,
      gaps: [...new Set(slices.flatMap((slice) => slice.gaps))],
    }
  }

  return { writerOf, sliceOf, trace, isOwnWork, lastWrite: (sessionIds, path) => uses.lastWrite(sessionIds, path) }
}

function nameOf({ frame_id, id }: StepKey): string {
  return `${frame_id} ${id}`
}

function isOwnWork(read: CellUse, writer: CellUse | undefined): boolean {
  return read.step !== null && writer?.frame_id === read.frame_id && writer.step === read.step
}
