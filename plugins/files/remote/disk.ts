// The way to a session's files on its target. It applies no rules.

import type { Stats } from 'node:fs'
import type { FileHandle } from 'node:fs/promises'
import { resolve } from 'node:path'
import { errnoOf } from '#lib/errno'
import type { Chunks, Digest } from '#lib/hash'
import { isWithin } from '#lib/paths'
import { defineService, type HostAccess, HostError, type Remote, type Session } from '#sdk'

export interface RemoteFacts {
  stamp: string
  stats: Stats
}

export interface RemoteFile extends RemoteFacts {
  handle: FileHandle
  /** Hashes it where it lies. */
  digest(): Promise<Digest>
}

/** Below the root, no link is followed. */
interface RootedPath {
  root: string
  path: string
}

interface Scanned {
  unreadable: string[]
  is_whole: boolean
}

/** A system's error there has its `code`, as one of Node's does. */
export interface RemoteDisk {
  /** Where a path leads, and the real paths of the secrets in its root. */
  resolve(path: string): Promise<{ path: string; secrets: string[] }>
  look(at: RootedPath): Promise<RemoteFacts>
  open(at: RootedPath): Promise<RemoteFile>
  /** The file appears whole, or nothing changes. `based_on` is the stamp that it must still have. */
  write(
    at: RootedPath,
    content: Chunks,
    how?: {
      confirm?(digest: Digest): Promise<unknown>
      exclusive?: boolean
      mode?: number
      based_on?: string
      is_autorun?: boolean
    },
  ): Promise<Digest>
  remove(at: RootedPath, isFolder: boolean): Promise<void>
  /** Paths are relative to the folder. One comes before what it holds. */
  walk(
    at: RootedPath,
    limits: { depth: number; max_entries: number; seconds: number },
  ): Promise<Scanned & { entries: (RemoteFacts & { path: string })[] }>
  grep(
    root: string,
    paths: string[],
    search: { pattern: string; max_hits: number; seconds: number },
  ): Promise<Scanned & { hits: [path: string, line: number, text: string][]; total: number; binary: string[] }>
}

export const remoteDisks = defineService<{ of(session: Session): RemoteDisk }>('remote-kernel.disks')

export function withDisk<Result>(
  host: HostAccess,
  session: Session,
  work: (disk: RemoteDisk) => Promise<Result>,
): Promise<Result> {
  return host.withService(remoteDisks, (disks) => work(disks.of(session)))
}

export function remotePathsOf({ remote }: Session): NonNullable<Remote['paths']> {
  if (remote?.paths) return remote.paths
  const message = `The session has no workspace on "${remote?.target}" yet. Run a cell, or call kernel.allocate.`
  throw new HostError('unavailable', message)
}

/** Undefined for a path outside the workspace and the mounts. */
export function locate(session: Session, given: string): RootedPath | undefined {
  const { workspace, mounts } = remotePathsOf(session)
  const path = resolve(workspace, given)
  // An inner root could itself be moved, by whoever can write in the outer one.
  const roots = [workspace, ...mounts.map((mount) => mount.path)].sort((a, b) => a.length - b.length)
  const root = roots.find((each) => isWithin(path, each))
  return root === undefined ? undefined : { root, path }
}

/** For a path that a cell has used. Undefined if the system refuses. It throws if the target cannot be reached. */
export async function atUsedPath<Result>(
  host: HostAccess,
  session: Session,
  path: string,
  work: (disk: RemoteDisk, at: RootedPath) => Promise<Result>,
): Promise<Result | undefined> {
  const at = locate(session, path)
  try {
    return at && (await withDisk(host, session, (disk) => work(disk, at)))
  } catch (error) {
    if (error instanceof HostError || !errnoOf(error)) throw error
    return undefined
  }
}
