import type { Stats } from 'node:fs'
import { HostError, messageOf } from '#sdk'

export interface Entry {
  name: string
  kind: 'file' | 'folder' | 'link' | 'other'
}

/** One name in the folder that a descriptor holds open. */
export type At = readonly [folder: number, name: string]

/** The `openat` family, which Node lacks. Errors have Node's `code`. */
export interface System {
  /** The folder in which a process finds its descriptors by number. */
  readonly descriptors: string
  open(at: At, flags: number, mode?: number): number
  stat(at: At): Stats
  mkdir(at: At): void
  unlink(at: At): void
  rmdir(at: At): void
  rename(from: At, to: At): void
  link(from: At, to: At): void
  entries(folder: number): Iterable<Entry>
}

export function kindOf(entry: Pick<Stats, 'isFile' | 'isDirectory' | 'isSymbolicLink'>): Entry['kind'] {
  if (entry.isFile()) return 'file'
  if (entry.isDirectory()) return 'folder'
  return entry.isSymbolicLink() ? 'link' : 'other'
}

/** There is no fallback to path names, which could be redirected between a check and its use. */
export async function loadSystem(via?: 'proc' | 'libc', platform = process.platform): Promise<System> {
  try {
    if (platform !== 'linux' && platform !== 'darwin') throw new Error('it takes Linux (WSL will do) or macOS')
    const usesProc = via ? via === 'proc' : platform === 'linux'
    return usesProc ? (await import('./proc.ts')).throughProc() : (await import('./libc.ts')).throughLibc()
  } catch (error) {
    throw new HostError('unavailable', `Files cannot be opened safely on this machine: ${messageOf(error)}.`)
  }
}
