import { type BigIntStats, lstatSync } from 'node:fs'
import { resolve } from 'node:path'
import { atUsedPath } from 'labhost/plugins/files/contract'
import { orElse } from '#lib/or-else'
import type { HostAccess, Session } from '#sdk'

/** Changes whenever a file's bytes do, unless that is within a few milliseconds of the change before. */
export function fileStamp({ ino, size, mtimeNs, ctimeNs }: BigIntStats): string {
  return `${ino}:${size}:${mtimeNs}:${ctimeNs}`
}

/** Null if no file can be found there. */
export function stampAt(path: string): string | null {
  const stats = orElse(() => lstatSync(path, { bigint: true, throwIfNoEntry: false }))
  return stats ? fileStamp(stats) : null
}

/** For a path that a session has used, on whichever machine has its files. */
export async function stampIn(host: HostAccess, session: Session, path: string): Promise<string | null> {
  if (!session.remote) return stampAt(resolve(session.workspace, path))
  return (await atUsedPath(host, session, path, (disk, place) => disk.look(place)))?.stamp ?? null
}

/** The start of a stamp, which a change of name, owner or mode leaves as it was. */
export function contentPart(stamp: string): string {
  return stamp.slice(0, stamp.lastIndexOf(':') + 1)
}

export function inodeIn(stamp: string | null | undefined): string | undefined {
  return stamp?.split(':')[0]
}

export function sizeIn(stamp: string | null): number {
  return Number(stamp?.split(':')[1] ?? 0)
}
