import type { CellStatus } from 'labhost/plugins/kernel/contract'
import type { Artifact, Environment } from '../format.ts'

export interface ArtifactReport extends Pick<Artifact, 'version_id' | 'filename' | 'origin'> {
  /** A `restored` one came out of the crate, as a search's result or an input does, and so proves nothing. */
  status: 'identical' | 'different' | 'missing' | 'restored'
  recorded_sha256: string
  replayed_sha256: string | null
  detail: string | null
}

export interface CellReport {
  cell_id: string
  /** Counts the notebook's code cells from 1. */
  number: number
  recorded: CellStatus
  replayed: CellStatus | 'skipped'
  error: string | null
}

export interface Drift {
  cell_id: string | null
  method: string
  message: string
}

interface Difference {
  name: string
  recorded: string | null
  replayed: string | null
}

export interface Report {
  status: 'identical' | 'different' | 'nothing_compared'
  session: string
  sandboxed: boolean
  artifacts: ArtifactReport[]
  cells: CellReport[]
  drift: Drift[]
  /** Python's version, and each recorded package's, where this machine has another. */
  packages: Difference[]
  notes: string[]
}

export function hasFailed({ recorded, replayed }: CellReport): boolean {
  return recorded === 'ok' && replayed !== 'ok'
}

export function verdictOn({
  artifacts,
  cells,
  drift,
}: Pick<Report, 'artifacts' | 'cells' | 'drift'>): Report['status'] {
  const statuses = new Set(artifacts.map(({ status }) => status))
  if (statuses.has('different') || statuses.has('missing') || drift.length > 0 || cells.some(hasFailed))
    return 'different'
  return statuses.has('identical') ? 'identical' : 'nothing_compared'
}

export function differences(recorded: Environment, replayed: Environment): Difference[] {
  const here = new Map(Object.entries({ ...replayed.packages, Python: replayed.python }))
  return Object.entries({ Python: recorded.python, ...recorded.packages })
    .map(([name, version]) => ({ name, recorded: version, replayed: here.get(name) ?? null }))
    .filter((each) => each.recorded !== each.replayed)
}
