import type { Stats } from 'node:fs'
import type { Kernels } from 'labhost/plugins/kernel/contract'
import { type Call, defineService, type Session } from '#sdk'
import type { Step, StepKey } from './steps.ts'

export { inferredGap } from './gaps.ts'
export { cellOf, type Statement } from './script.ts'
export { contentPart, fileStamp, inodeIn, sizeIn, stampAt, stampIn } from './stamps.ts'
export { Draw, generationOf, type Step, type StepKey, stepsPerKernel } from './steps.ts'

/** A cell read or wrote a file in the workspace or a mount, itself or through a host call. */
export interface CellUse {
  /** Rises with time. */
  id: number
  session_id: string
  frame_id: string
  generation: number
  cell_id: string
  /** The id of the step that caused it. Null for a use that 0.1.0 stored. */
  step: number | null
  /** With links resolved: relative to the workspace, or absolute in a mount. */
  path: string
  /** The file's `fileStamp` as it was read, or once it was written. Null if it changed before one was taken. */
  stamp: string | null
  /** False if it was only seen to happen while the cell ran, as C libraries' are with no supervisor. */
  is_certain: boolean
  /** A write that only moved the file, or added to it. */
  keeps_content: boolean
  /** When the host heard of it: at the cell's end, or at the kernel's `collectReport`. */
  at: number
}

/** The life of a frame's kernels, or of one of them, up to some point. */
export interface Span {
  frame_id: string
  generation?: number
  /** Only uses with a lower id. */
  before?: number
}

/** Where a walk back begins: a write, or some steps. */
export type Origin = CellUse | StepKey[]

/** All that some steps needed within their kernels, and the files that those read. */
export interface Slice {
  steps: Step[]
  reads: CellUse[]
  /** Why there may have been more. */
  gaps: string[]
}

export interface TracedRead extends CellUse {
  writer: CellUse | undefined
  /** The read of the file that this one went into. Null for the file that is traced. */
  feeds: TracedRead | null
}

/** A slice, joined with those of the files that it read, and so on back. */
export interface Trace extends Slice {
  reads: TracedRead[]
  statements: { cell_id: string; code: string; language?: 'r' }[]
  script: string
}

export interface Tracer {
  /** The write that left these bytes, under any name. With `read`, the one that came before it. */
  writerOf(file: { path: string; stamp: string | null }, read?: CellUse): CellUse | undefined
  lastWrite(sessionIds: string[], path: string): CellUse | undefined
  /** What a step reads of its own writing is no input. */
  isOwnWork(read: CellUse, writer: CellUse | undefined): boolean
  /** It leaves out the steps in `seen`, and adds its own to them. */
  sliceOf(origin: Origin, seen?: Set<string>): Slice
  /** `path` is that of the file which the script is to make. */
  trace(origin: Origin, path: string | null): Trace
}

/** Whether a session began a file's content, and was the last to change it. */
export interface Authorship {
  madeFile(file: { path: string; stats: Stats }): boolean
  /** For a file as it once was. */
  madeStamp(stamp: string): boolean
}

/** The log of which cell or call read or wrote which file. */
export interface Provenance {
  /** The call gives its caller the content of the file at this real path. A cell then counts as having read it. */
  recordRead(call: Call, path: string, stamp: string | null): void
  /** Runs `change`, which writes or removes the file at this real path. A copy is not the session's own work. */
  recordChange<Result>(call: Call, path: string, change: () => Promise<Result>, isCopy?: boolean): Promise<Result>

  /** The call gives its caller an answer from outside. The step that made the call then holds this id. */
  recordReceipt(call: Call, id: number): void
  /** The call is on the tape. The step that made it then holds its id. */
  recordTaped(call: Call): void
  /** What the session's own cells wrote, oldest first. */
  writes(sessionId: string): CellUse[]
  /** Newest first. */
  reads(sessionId: string, span: Span, limit?: number): CellUse[]
  /** Rises whenever a cell of any session in this process reports a use. Unlike `reads`, it costs nothing. */
  reportCount(): number
  readsOf(step: StepKey): CellUse[]
  /** A frame's steps, or those of one of its cells, in the order in which they began. */
  steps(frameId: string, cellId?: string): Step[]
  tracer(isVisible: (sessionId: string) => boolean): Tracer
  /** A write that follows a read within a tick of the clock can leave the file's stamp as it was. */
  wasOverwrittenUnseen(read: CellUse): boolean
  /** Whether a replay makes the bytes of this read again, which it does if the session's own kernel wrote them. */
  isMadeByCells(read: CellUse): boolean
  authorship(session: Session, kernels: Pick<Kernels, 'outline' | 'cell'>): Promise<Authorship>
  /** Looks up, by its absolute path, which of these sessions have changed a file at that time or later. */
  writersSince(sessions: Pick<Session, 'id' | 'workspace'>[], since: number): (path: string) => string[]
}

export const provenance = defineService<Provenance>('provenance.log')
