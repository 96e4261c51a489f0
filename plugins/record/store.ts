import { and, eq, type SQL } from 'drizzle-orm'
import { Blobs } from 'labhost/plugins/blobs/contract'
import type { KernelStart } from 'labhost/plugins/python/contract'
import { type Database, HostError, type Session, type z } from '#sdk'
import type { Environment, Manifest, Mounts, TapeEntry } from './format.ts'
import { entries } from './tables.ts'

/** A copy of a file as a cell read it. */
export interface InputCopy {
  path: string
  stamp: string
  sha256: string
  executable: boolean
}

/** What a kernel ran with. Before 0.2.0, only the versions of its packages were stored. */
export interface Setting extends Partial<Environment>, Partial<KernelStart> {
  generation?: number
  mounts: z.output<typeof Mounts>
}

interface Kinds {
  call: TapeEntry
  input: InputCopy
  export: { sha256: string }
  folder: Manifest['folders'][number]
  /** The files that one cell wrote, as it left them. */
  written: { path: string; stamp: string; sha256: string }[]
  setting: Setting
}

/** The bytes on a session's tape: responses, inputs, and the files that calls wrote. */
export function tapeBlobs(session: Session): Blobs {
  return new Blobs(session, 'tape')
}

export function readTaped(session: Session, sha256: string): AsyncIterable<Uint8Array> {
  const damaged = (how: string): HostError => new HostError('failed', `The tape's copy ${how}.`)
  return tapeBlobs(session).get({ sha256, damaged }).stream()
}

export function append<Kind extends keyof Kinds>(db: Database, { id }: Session, kind: Kind, body: Kinds[Kind]): void {
  db.insert(entries).values({ session_id: id, kind, body }).run()
}

/** The ids of a session's entries, oldest first. A tape can be far larger than memory. */
export function entryIds(db: Database, session: Session, kind: keyof Kinds): number[] {
  const rows = db.select({ id: entries.id }).from(entries).where(isOf(session, kind)).orderBy(entries.id).all()
  return rows.map((row) => row.id)
}

export function entryAt<Kind extends keyof Kinds>(db: Database, id: number): Kinds[Kind] {
  return db.select({ body: entries.body }).from(entries).where(eq(entries.id, id)).get()?.body as Kinds[Kind]
}

export function allOf<Kind extends keyof Kinds>(db: Database, session: Pick<Session, 'id'>, kind: Kind): Kinds[Kind][] {
  const rows = db.select({ body: entries.body }).from(entries).where(isOf(session, kind)).orderBy(entries.id).all()
  return rows.map(({ body }) => body as Kinds[Kind])
}

function isOf({ id }: Pick<Session, 'id'>, kind: keyof Kinds): SQL | undefined {
  return and(eq(entries.session_id, id), eq(entries.kind, kind))
}
