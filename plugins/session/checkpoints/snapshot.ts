import type { Stats } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { promisify } from 'node:util'
import { gunzip, gzip } from 'node:zlib'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import type { Call, Settings } from '#sdk'
import type { History, StoredCheckpoint } from '../history.ts'
import type { Options } from '../options.ts'
import type { Omission } from '../records.ts'
import type { Copies } from './copies.ts'

/** What one operation on a session's files works with. */
export interface Operation {
  call: Call
  files: WorkspaceFiles
  copies: Copies
  history: History
  options: Options
  settings: Settings
}

export interface Entry {
  path: string
  sha256: string
  size: number
  mode: number
  /** While the file has this stamp it has these bytes. Null if it was too fresh to be sure of that. */
  stamp: string | null
}

/** A file, or a whole folder, that a snapshot does not hold. */
export interface LeftOut {
  path: string
  reason: Exclude<Omission['reason'], 'secret'>
  /** Shows whether a file that is too large has changed since. */
  stamp?: string
}

/** A workspace at one moment. It is stored as gzipped JSON, so fields can be added but never changed. */
export interface Snapshot {
  entries: Entry[]
  leftOut: LeftOut[]
  incomplete: string | null
  secretCount?: number
  /** A file that was written later may be held as it was before. */
  begunAt?: number
}

export async function saveSnapshot(snapshot: Snapshot, { copies }: Operation): Promise<string> {
  return copies.put([await promisify(gzip)(JSON.stringify(snapshot))])
}

export async function loadSnapshot(
  { checkpoint_id, snapshot_sha256 }: StoredCheckpoint,
  { copies }: Operation,
): Promise<Snapshot> {
  const packed = await buffer(copies.get(snapshot_sha256, `the list of files of ${checkpoint_id}`).stream())
  return JSON.parse(String(await promisify(gunzip)(packed)))
}

/** No user can set a file's change time, so `touch` and `cp -p` hide nothing. */
export function stampOf({ ino, size, ctimeMs, nlink }: Stats): string {
  return [ino, size, ctimeMs, nlink].join(':')
}

export function byPath<Item extends { path: string }>(items: Item[]): Map<string, Item> {
  return new Map(items.map((item) => [item.path, item]))
}

/** For `a/b/c`: `a`, `a/b` and `a/b/c`. */
export function pathsDownTo(path: string): string[] {
  return path.split('/').map((_, index, parts) => parts.slice(0, index + 1).join('/'))
}
