import { defineService, type Outcome, type Session } from '#sdk'

/** The bytes of a file as a cell read it. */
export interface InputBytes {
  sha256: string
  open(): AsyncIterable<Uint8Array>
}

export interface TapedAnswer {
  cell_id: string | null
  method: string
  args: unknown
  outcome: Outcome
}

export interface TapeReader {
  /** Looks up the inputs that the tape of a session has kept. Whether the caller may read that one is yours to decide. */
  inputs(caller: Session, sessionId: string): (file: { path: string; stamp: string | null }) => InputBytes | undefined
  /** What these cells were answered, oldest first. One in which a secret was masked is left out. */
  answers(session: Session, cellIds: ReadonlySet<string>): Promise<TapedAnswer[]>
  /** In a replay, cells know one another by their recorded ids. This gives the session's own. */
  ownCellId(id: string): string
}

export const tapeReader = defineService<TapeReader>('record.reader')
