import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { and, eq, ne, sql } from 'drizzle-orm'
import type { Database, Session } from '#sdk'
import { edges, receipts, versions } from '../tables.ts'
import { draftFolder, snapshotFolder } from './folders.ts'

/** Removes what a host that died in the middle of a save had written. */
export function removeLeftovers(db: Database, session: Session): void {
  rmSync(draftFolder(session), { recursive: true, force: true })
  const folder = snapshotFolder(session)
  if (!existsSync(folder)) return
  const isKept = and(eq(versions.session_id, session.id), eq(versions.has_snapshot, true))
  const kept = db.select({ checksum: versions.checksum }).from(versions).where(isKept).all()
  const names = new Set(kept.map(({ checksum }) => checksum))
  for (const name of readdirSync(folder)) if (!names.has(name)) rmSync(join(folder, name), { force: true })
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

export function scrubRecords(db: Database, session: Session, mask: <Value>(value: Value) => Value): void {
  function rewrite<Text>(before: Text, store: (after: Text) => unknown): void {
    const after = mask(before)
    if (JSON.stringify(after) !== JSON.stringify(before)) store(after)
  }
  for (const row of db.select().from(versions).where(eq(versions.session_id, session.id)).all()) {
    const { filename, content_type, path, source, unresolved_inputs } = row
    rewrite({ filename, content_type, path, source, unresolved_inputs }, (after) =>
      db.update(versions).set(after).where(eq(versions.version_id, row.version_id)).run(),
    )
  }
  for (const { id, retrieval, remote_job } of db
    .select()
    .from(receipts)
    .where(eq(receipts.session_id, session.id))
    .all())
    rewrite({ retrieval, remote_job }, (after) => db.update(receipts).set(after).where(eq(receipts.id, id)).run())
}
