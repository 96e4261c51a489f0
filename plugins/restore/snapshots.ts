import { desc, eq, sql } from 'drizzle-orm'
import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { Blobs } from 'labhost/plugins/blobs/contract'
import { type Mask, SecretScanner } from '#lib/secret-scanner'
import { type Database, HostError, type Session } from '#sdk'

/** Pickles, which only a sandboxed kernel ever opens. */
export const snapshots = sqliteTable('restore_snapshots', {
  session_id: text().notNull(),
  frame_id: text().notNull(),
  /** The last step that had run. */
  step: integer().notNull(),
  sha256: text().notNull(),
  bytes: integer().notNull(),
  /** In the order in which they were pickled. */
  names: text({ mode: 'json' }).$type<string[]>().notNull(),
  /** The classes and functions of cells that it refers to. */
  definitions: text({ mode: 'json' }).$type<string[]>().notNull(),
})
export type Snapshot = typeof snapshots.$inferSelect

export const migrations = [
  `CREATE TABLE restore_snapshots (
     session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, frame_id TEXT NOT NULL, step INTEGER NOT NULL,
     sha256 TEXT NOT NULL, bytes INTEGER NOT NULL, names TEXT NOT NULL, definitions TEXT NOT NULL);
   CREATE INDEX restore_snapshots_by_session ON restore_snapshots (session_id);`,
]

const blobsOf = (session: Session): Blobs => new Blobs(session, 'variables')

/** Newest first. */
export function snapshotsOf(db: Database, session: Session): Snapshot[] {
  const rows = db.select().from(snapshots).where(eq(snapshots.session_id, session.id)).orderBy(desc(sql`rowid`)).all()
  const present = new Set(blobsOf(session).list())
  return rows.filter(({ sha256 }) => present.has(sha256))
}

export function read(session: Session, { sha256, bytes }: Snapshot): AsyncIterable<Uint8Array> {
  const damaged = (how: string): HostError => new HostError('failed', `A snapshot of variables ${how}.`)
  return blobsOf(session).get({ sha256, bytes, damaged }).stream()
}

/** One that holds a secret is not kept. `mask` is null if there is none to look for. */
export async function keep(
  db: Database,
  session: Session,
  facts: Omit<Snapshot, 'sha256' | 'bytes'>,
  chunks: AsyncIterable<Uint8Array>,
  mask: Mask | null,
): Promise<void> {
  const draft = blobsOf(session).draft()
  const scanner = mask && new SecretScanner(mask)
  async function* searched(): AsyncIterable<Uint8Array> {
    for await (const chunk of chunks) {
      scanner?.add(chunk)
      if (scanner?.found) return
      yield chunk
    }
  }
  try {
    await draft.fill(searched())
    const row = { ...facts, ...draft.digest() }
    if (!scanner?.found) await blobsOf(session).keep(draft, () => db.insert(snapshots).values(row).run())
  } finally {
    await draft.discard()
  }
}

/** Removes the oldest, until the rest take no more than this. */
export function trim(db: Database, session: Session, maxBytes: number): void {
  const kept = new Set<string>()
  let total = 0
  for (const { sha256, bytes } of snapshotsOf(db, session)) {
    total += kept.has(sha256) ? 0 : bytes
    if (total <= maxBytes) kept.add(sha256)
  }
  for (const sha256 of blobsOf(session).list()) if (!kept.has(sha256)) blobsOf(session).remove(sha256)
}

export function scrub({ session, mask }: { session: Session; mask: Mask }): void {
  blobsOf(session).removeIf((chunks) => {
    const scanner = new SecretScanner(mask)
    for (const chunk of chunks) scanner.add(chunk)
    return scanner.found
  })
}
