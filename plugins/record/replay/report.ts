import type { CellStatus } from 'labhost/plugins/kernel/contract'
import type { Artifact } from '../format.ts'

export interface ArtifactReport extends Pick<Artifact, 'version_id' | 'filename' | 'origin' | 'path' | 'cell_id'> {
  /** A `restored` one came out of the crate, as a search's result or an input does, and so proves nothing. */
  status: 'identical' | 'different' | 'missing' | 'restored'
  recorded_sha256: string
  replayed_sha256: string | null
  detail: string | null
}

/** A file that the cells wrote, as the last of them left it. */
export interface FileReport {
  path: string
  cell_id: string
  status: 'identical' | 'different' | 'missing' | 'unchecked'
  recorded_sha256: string | null
  replayed_sha256: string | null
  detail: string | null
}

export interface SubmissionReport {
  cell_id: string | null
  status: ArtifactReport['status']
  detail: string | null
}

export interface CellReport {
  cell_id: string
  /** Counts the notebook's code cells from 1. */
  number: number
  recorded: CellStatus
  replayed: CellStatus | 'skipped'
  error: string | null
  /** How its printed output differs, if it does. That is no part of the verdict, since much of it is timings. */
  printed: string | null
}

export interface Drift {
  cell_id: string | null
  method: string
  message: string
}

export interface Difference {
  name: string
  recorded: string | null
  replayed: string | null
}

export interface Parting extends Pick<CellReport, 'cell_id' | 'number'> {
  /** The statement, where that is known. */
  code: string | null
  reason: string
}

export interface Findings {
  files: FileReport[]
  artifacts: ArtifactReport[]
  submission: SubmissionReport | null
  cells: CellReport[]
  drift: Drift[]
}

export interface Report extends Findings {
  status: 'identical' | 'different' | 'nothing_compared' | 'unchecked'
  session: string
  sandboxed: boolean
  parting: Parting | null
  /** What the cells had, and this machine or the crate lacks. */
  missing: string[]
  /** Python's version, and each recorded package's, where this machine has another. */
  packages: Difference[]
  notes: string[]
}

export function hasFailed({ recorded, replayed }: CellReport): boolean {
  return recorded === 'ok' && replayed !== 'ok'
}

export function isAmiss({ status }: { status: string }): boolean {
  return status === 'different' || status === 'missing'
}

export function resultsIn({
  files,
  artifacts,
  submission,
}: Findings): (FileReport | ArtifactReport | SubmissionReport)[] {
  return [...files, ...artifacts, ...(submission ? [submission] : [])]
}

/** `lacking` are the cells that ran without something. From the first of those on, a difference says nothing of the record. */
export function verdictOn(found: Findings, lacking: ReadonlySet<string>): Report['status'] {
  const { files, cells, drift } = found
  const results = resultsIn(found)
  const faults = [...results.filter(isAmiss), ...drift, ...cells.filter(hasFailed)]
  const first = cells.findIndex(({ cell_id }) => lacking.has(cell_id))
  const excused = new Set<string | null>(first < 0 ? [] : cells.slice(first).map(({ cell_id }) => cell_id))
  if (faults.some(({ cell_id }) => !excused.has(cell_id))) return 'different'
  if (faults.length > 0 || files.some(({ status }) => status === 'unchecked')) return 'unchecked'
  return results.some(({ status }) => status === 'identical') ? 'identical' : 'nothing_compared'
}
