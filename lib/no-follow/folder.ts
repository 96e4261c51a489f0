import { closeSync, constants, openSync, type Stats, writeFileSync } from 'node:fs'
import { errnoOf } from '../errno.ts'
import { syncToDisk } from '../sync.ts'
import { asFile, type OpenFile, withStats } from './file.ts'
import { throughLibc } from './libc.ts'
import type { Entry, Openat } from './openat.ts'
import { throughProc } from './proc.ts'

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_DIRECTORY, O_NOFOLLOW } = constants
const asFolder = O_RDONLY | O_DIRECTORY | O_NOFOLLOW

export type Via = 'proc' | 'libc'
/** Where a folder on the way is missing: throw, make it, or settle for the one before. */
export type IfMissing = 'fail' | 'make' | 'stop'

const loaded: { [via in Via]?: Openat } = {}

/** There is no fallback to path names, which could be redirected between a check and its use. */
export function loadOpenat(via?: Via, platform = process.platform): Openat {
  if (platform !== 'linux' && platform !== 'darwin') throw new Error('it takes Linux (WSL will do) or macOS')
  via ??= platform === 'linux' ? 'proc' : 'libc'
  loaded[via] ??= via === 'proc' ? throughProc() : throughLibc()
  return loaded[via] as Openat
}

/**
 * An open folder, below which no link is followed, even if another process swaps one in meanwhile.
 * A `name` has no slash. Errors have Node's `code`, and their messages may name a descriptor.
 */
export class Folder {
  readonly descriptor: number
  readonly #calls: Openat

  private constructor(descriptor: number, calls: Openat) {
    this.descriptor = descriptor
    this.#calls = calls
  }

  /** The way to `root` is trusted. Only what lies below it may be another's work. */
  static open(root: string, relative = '', ifMissing: IfMissing = 'fail', calls = loadOpenat()): Folder {
    const top = new Folder(openSync(root, asFolder), calls)
    return relative ? top.use(() => top.enter(relative, ifMissing)) : top
  }

  /** Opens a folder below this one, one name at a time. */
  enter(relative: string, ifMissing: IfMissing = 'fail'): Folder {
    let folder: Folder = this
    for (const name of relative.split('/').filter(Boolean)) {
      const parent = folder
      try {
        if (ifMissing === 'make') parent.#ensureFolder(name)
        folder = parent.#child(name)
      } catch (error) {
        if (ifMissing === 'stop' && errnoOf(error) === 'ENOENT') break
        if (parent !== this) parent.close()
        throw error
      }
      if (parent !== this) parent.close()
    }
    return folder === this ? this.#child('.') : folder
  }

  /** Runs `work`, and closes the folder. */
  use<Value>(work: (folder: Folder) => Value): Value {
    try {
      return work(this)
    } finally {
      this.close()
    }
  }

  close(): void {
    closeSync(this.descriptor)
  }

  /** One at a time, so that a caller can give up on a huge folder. */
  entries(): Iterable<Entry> {
    return this.#calls.entries(this.descriptor)
  }

  stat(name: string): Stats {
    return this.#calls.stat([this.descriptor, name])
  }

  /** Undefined if nothing has the name. */
  find(name: string): Stats | undefined {
    try {
      return this.stat(name)
    } catch (error) {
      if (errnoOf(error) === 'ENOENT') return undefined
      throw error
    }
  }

  /** Opens anything but a link for reading. Its stats say what it is. */
  openFile(name: string): OpenFile {
    return withStats(this.#calls.open([this.descriptor, name], asFile))
  }

  /** The descriptor of a new, empty file. It fails if the name is taken. */
  create(name: string, mode: number): number {
    return this.#calls.open([this.descriptor, name], O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW, mode)
  }

  /** Creates a file, and syncs it and its name. */
  writeNew(name: string, content: Uint8Array, mode: number): void {
    const descriptor = this.create(name, mode)
    try {
      writeFileSync(descriptor, content)
      syncToDisk(descriptor, this.descriptor)
    } finally {
      closeSync(descriptor)
    }
  }

  /** Replaces whatever has the new name, and syncs that name. */
  rename(name: string, newName: string, to: Folder = this): void {
    this.#calls.rename([this.descriptor, name], [to.descriptor, newName])
    to.sync()
  }

  /** Like `rename`, but fails with EEXIST if the new name is taken. */
  renameIfFree(name: string, newName: string, to: Folder = this): void {
    try {
      this.#calls.link([this.descriptor, name], [to.descriptor, newName])
      this.unlink(name)
      to.sync()
    } catch (error) {
      // exFAT, SMB and many FUSE mounts have no hard links, so there an empty file claims the name.
      if (!['EPERM', 'ENOTSUP', 'ENOSYS'].includes(errnoOf(error) ?? '')) throw error
      closeSync(to.create(newName, 0o600))
      this.rename(name, newName, to)
    }
  }

  unlink(name: string): void {
    this.#calls.unlink([this.descriptor, name])
  }

  rmdir(name: string): void {
    this.#calls.rmdir([this.descriptor, name])
  }

  /** `fs.rm` goes by path names, so a link swapped in could lead it out of the folder. */
  removeTree(name: string): void {
    const stats = this.find(name)
    if (stats?.isDirectory()) {
      this.#child(name).use((folder) => {
        for (const entry of [...folder.entries()]) folder.removeTree(entry.name)
      })
      this.rmdir(name)
    } else if (stats) this.unlink(name)
  }

  sync(): void {
    syncToDisk(this.descriptor)
  }

  #child(name: string): Folder {
    return new Folder(this.#calls.open([this.descriptor, name], asFolder), this.#calls)
  }

  #ensureFolder(name: string): void {
    try {
      this.#calls.mkdir([this.descriptor, name])
      this.sync()
    } catch (error) {
      if (errnoOf(error) !== 'EEXIST') throw error
    }
  }
}
