import type { Stats } from 'node:fs'
import type { Kernels } from 'labhost/plugins/kernel/contract'
import { type Call, defineService, type Session } from '#sdk'

export { fileStamp, stampAt } from './stamps.ts'

/** A cell read or wrote a file in the workspace or a mount, itself or through a host call. */
export interface CellUse {
  /** Rises with time. */
  id: number
  session_id: string
  frame_id: string
  generation: number
  cell_id: string
  /** With links resolved: relative to the workspace, or absolute in a mount. */
  path: string
  /** The file's `fileStamp` as it was read, or once it was written. Null if it changed before one was taken. */
  stamp: string | null
  /** False if it was only seen to happen while the cell ran, as with C libraries and subprocesses. */
  is_certain: boolean
  /** When the host heard of it: at the cell's end, or at the kernel's `collectReport`. */
  at: number
}

/** The life of a frame's kernels, or of one of them, up to some point. */
export interface Span {
  frame_id: string
  generation?: number
  /** Only uses with a lower id. */
  before?: number
  /** Only uses that were heard of by this time. */
  until?: number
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

  /** Newest first. Of a kernel's reads of the same bytes, only the first is kept. */
  reads(sessionId: string, span: Span, limit?: number): CellUse[]
  /** Rises whenever a cell of any session in this process reports a use. Unlike `reads`, it costs nothing. */
  reportCount(): number
  /** The write by a cell of the caller's session that left a file with this stamp. */
  writeOf(call: Call, file: { path: string; stamp: string }): CellUse | undefined
  /** A write that follows a read within a tick of the clock can leave the file's stamp as it was. */
  wasOverwrittenUnseen(read: CellUse): boolean
  /** Whether a replay makes the bytes of this read again, which it does if the session's own kernel wrote them. */
  isMadeByCells(read: CellUse): boolean
  authorship(session: Session, kernels: Pick<Kernels, 'outline' | 'cell'>): Promise<Authorship>
  /** Looks up, by its absolute path, which of these sessions have changed a file at that time or later. */
  writersSince(sessions: Pick<Session, 'id' | 'workspace'>[], since: number): (path: string) => string[]
}

export const provenance = defineService<Provenance>('provenance.log')
