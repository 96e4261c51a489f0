import {
  type BigIntStats,
  closeSync,
  constants,
  copyFileSync,
  fstatSync,
  linkSync,
  mkdirSync,
  openSync,
  readlinkSync,
  realpathSync,
  symlinkSync,
  utimesSync,
} from 'node:fs'
import { asFile } from '#lib/no-follow/file'
import { messageOf } from '../../sdk/errors.ts'
import { type Entry, hasVanished, walk } from './walk.ts'

const attempts = 5

/** Copies folders that are in use. A file that cannot be read is noted, and one that cannot be written throws. */
export class Copier {
  files = 0
  bytes = 0
  readonly unreadable: { path: string; reason: string }[] = []
  /** Where each file that has several names went, so that the copy has it once too. */
  readonly #copies = new Map<string, Buffer>()

  /** `source` may itself be a link, to a folder that an operator has moved. Links below it stay links. */
  copy(source: string, destination: string): void {
    const root = this.#reading(Buffer.from(source), () => realpathSync.native(source, 'buffer'))
    if (!root) return
    for (const entry of walk(root, (path, error) => this.#note(path, error)))
      this.#copyEntry(entry, Buffer.concat([Buffer.from(destination), entry.path.subarray(root.length)]))
  }

  /** Sockets, pipes and devices hold no data, and are left out. */
  #copyEntry({ path, stats }: Entry, destination: Buffer): void {
    if (stats.isDirectory()) {
      mkdirSync(destination, { mode: Number(stats.mode) | 0o700 })
    } else if (stats.isSymbolicLink()) {
      const target = this.#reading(path, () => readlinkSync(path, 'buffer'))
      if (target) symlinkSync(target, destination)
    } else if (stats.isFile()) {
      const descriptor = this.#reading(path, () => openInPlace(path))
      if (descriptor === undefined) return
      try {
        this.#copyFile(descriptor, destination)
      } finally {
        closeSync(descriptor)
      }
    }
  }

  #copyFile(descriptor: number, destination: Buffer): void {
    const stats = fstatSync(descriptor, { bigint: true })
    const twin = this.#copies.get(identityOf(stats))
    this.files++
    if (twin) {
      linkSync(twin, destination)
      return
    }
    copyFileSync(`/dev/fd/${descriptor}`, destination, constants.COPYFILE_FICLONE)
    utimesSync(destination, stats.atime, stats.mtime)
    if (stats.nlink > 1) this.#copies.set(identityOf(stats), destination)
    this.bytes += Number(stats.size)
  }

  #reading<Value>(path: Buffer, read: () => Value): Value | undefined {
    try {
      return read()
    } catch (error) {
      if (!hasVanished(error)) this.#note(path, error)
      return undefined
    }
  }

  #note(path: Buffer, error: unknown): void {
    this.unreadable.push({ path: path.toString(), reason: messageOf(error) })
  }
}

/** An inode's number is used again once its file is gone. */
function identityOf({ dev, ino, size, mtimeNs }: BigIntStats): string {
  return [dev, ino, size, mtimeNs].join()
}

/**
 * A running cell can swap a folder for a link, which would bring files that it may not see into its workspace.
 * The path is checked after the open, since the no-follow `Folder` takes only names that are text.
 */
function openInPlace(path: Buffer): number {
  for (let attempt = 0; attempt < attempts; attempt++) {
    const descriptor = openSync(path, asFile)
    const opened =
      process.platform === 'linux'
        ? readlinkSync(`/proc/self/fd/${descriptor}`, 'buffer')
        : realpathSync.native(path, 'buffer')
    if (opened.equals(path) && fstatSync(descriptor).isFile()) return descriptor
    closeSync(descriptor)
  }
  throw new Error('it was replaced each time that it was opened')
}
