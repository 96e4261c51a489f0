import { and, eq, ne, sql } from 'drizzle-orm'
import type { Database, Session } from '#sdk'
import { edges, versions } from '../tables.ts'
import { snapshotsOf } from './snapshots.ts'

/** Removes the snapshots whose host died before it could store their versions. */
export function removeOrphans(db: Database, session: Session): void {
  const isKept = and(eq(versions.session_id, session.id), eq(versions.has_snapshot, true))
  const rows = db.select({ checksum: versions.checksum }).from(versions).where(isKept).all()
  const kept = new Set(rows.map(({ checksum }) => checksum))
  const snapshots = snapshotsOf(session)
  for (const checksum of snapshots.list()) if (!kept.has(checksum)) snapshots.remove(checksum)
}

/** A copy has bytes of its own, but the code and inputs behind them are in the session that it came from. */
export function neededByLineage(db: Database, session: Session): string | undefined {
  const copy = db
    .select({ version: edges.version_id, session: edges.session_id })
    .from(versions)
    .innerJoin(edges, and(eq(edges.input_version_id, versions.version_id), sql`${edges.basis} = 'materialised'`))
    .where(and(eq(versions.session_id, session.id), ne(edges.session_id, session.id)))
    .get()
  return copy && `The lineage of ${copy.version}, in session ${copy.session}, leads to it.`
}
