import type { Stats } from 'node:fs'

export interface Entry {
  name: string
  kind: 'file' | 'folder' | 'link' | 'other'
}

/** One name in the folder that a descriptor holds open. */
export type At = readonly [folder: number, name: string]

/** The `openat` family, which Node lacks. Errors have Node's `code`. */
export interface Openat {
  open(at: At, flags: number, mode?: number): number
  stat(at: At): Stats
  mkdir(at: At): void
  unlink(at: At): void
  rmdir(at: At): void
  rename(from: At, to: At): void
  link(from: At, to: At): void
  entries(folder: number): Iterable<Entry>
}

/** The folder in which a process finds its descriptors by number. */
export const descriptorFolder = process.platform === 'linux' ? '/proc/self/fd' : '/dev/fd'

export function kindOf(entry: Pick<Stats, 'isFile' | 'isDirectory' | 'isSymbolicLink'>): Entry['kind'] {
  if (entry.isFile()) return 'file'
  if (entry.isDirectory()) return 'folder'
  return entry.isSymbolicLink() ? 'link' : 'other'
}
