import { closeSync, constants, fstatSync, openSync, type Stats, statSync } from 'node:fs'
import { type FileHandle, open } from 'node:fs/promises'
import { basename, dirname } from 'node:path'
import { syncToDisk } from '#lib/sync'
import { below, errnoOf } from '../rules/paths.ts'
import { explaining, refusal } from './failures.ts'
import type { At, System } from './system.ts'

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = constants
const asFolder = O_RDONLY | O_DIRECTORY | O_NOFOLLOW
/** Without `O_NONBLOCK`, opening a FIFO would wait for a writer. */
const asFile = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY

/** A path that the rules have admitted. */
export interface Place {
  /** Absolute, and free of links when it was checked. */
  path: string
  /** The workspace or mount from which it is opened. */
  root: string
  /** As callers see it: relative to the workspace, or absolute in a mount. */
  name: string
}

export interface Opened {
  descriptor: number
  stats: Stats
}

/** Reaches a place one folder at a time and follows no link, so what was checked is what gets used. */
export class Disk {
  readonly system: System

  constructor(system: System) {
    this.system = system
  }

  /** Opens a folder. Where one on the way is missing, it can make it, or settle for the one before. */
  pin(root: string, path: string, ifMissing: 'fail' | 'make' | 'stop' = 'fail'): number {
    let folder = openSync(root, asFolder)
    for (const name of below(root, path).split('/').filter(Boolean)) {
      const parent = folder
      try {
        if (ifMissing === 'make') this.#ensureFolder([parent, name])
        folder = this.enter([parent, name])
      } catch (error) {
        if (ifMissing === 'stop' && errnoOf(error) === 'ENOENT') return parent
        closeSync(parent)
        throw error
      }
      closeSync(parent)
    }
    return folder
  }

  enter(at: At): number {
    return this.system.open(at, asFolder)
  }

  /** Runs `work` while the place's folder is pinned. */
  at<Value>({ root, path }: Place, work: (at: At) => Value, ifMissing: 'fail' | 'make' = 'fail'): Value {
    // A mount may be a single file.
    const top = path === root && statSync(root).isFile() ? dirname(root) : root
    const [parent, name] = path === top ? [top, '.'] : [dirname(path), basename(path)]
    const folder = this.pin(top, parent, ifMissing)
    try {
      return work([folder, name])
    } finally {
      closeSync(folder)
    }
  }

  stat(place: Place): Stats {
    return explaining(place.name, () => this.at(place, (at) => this.system.stat(at)))
  }

  open(place: Place): Opened {
    return explaining(place.name, () => this.at(place, (at) => this.openAt(at, place.name)))
  }

  openAt(at: At, name: string): Opened {
    const descriptor = this.system.open(at, asFile)
    try {
      const stats = fstatSync(descriptor)
      requirePlainFile(stats, name)
      return { descriptor, stats }
    } catch (error) {
      closeSync(descriptor)
      throw error
    }
  }

  /** Trades a descriptor for a handle on the very same file. */
  toHandle(descriptor: number, flags = O_RDONLY): Promise<FileHandle> {
    return open(`${this.system.descriptors}/${descriptor}`, flags).finally(() => closeSync(descriptor))
  }

  remove(place: Place): void {
    explaining(place.name, () =>
      this.at(place, (at) => {
        requirePlainFile(this.system.stat(at), place.name)
        this.system.unlink(at)
        syncToDisk(at[0])
      }),
    )
  }

  removeEmptyFolder(place: Place): boolean {
    return explaining(place.name, () => {
      try {
        this.at(place, (at) => {
          this.system.rmdir(at)
          syncToDisk(at[0])
        })
        return true
      } catch (error) {
        if (['ENOTEMPTY', 'EEXIST', 'ENOTDIR', 'ENOENT', 'EINVAL', 'EBUSY'].includes(errnoOf(error) ?? '')) return false
        throw error
      }
    })
  }

  #ensureFolder(at: At): void {
    try {
      this.system.mkdir(at)
      syncToDisk(at[0])
    } catch (error) {
      if (errnoOf(error) !== 'EEXIST') throw error
    }
  }
}

export function isPlainFile(stats: Stats): boolean {
  return stats.isFile() && stats.nlink <= 1
}

export function requirePlainFile(stats: Stats, name: string): void {
  if (isPlainFile(stats)) return
  if (stats.isDirectory())
    throw refusal('invalid_input', name, 'is a folder, not a file. list_dir shows what it holds.')
  if (!stats.isFile()) throw refusal('denied', name, 'is not a regular file, but a pipe, socket, device or link.')
  throw refusal('denied', name, `has ${stats.nlink} hard links, and another of its names may be secret. Use a copy.`)
}
