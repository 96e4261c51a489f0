import * as fs from 'node:fs'
import { syncToDisk } from '#lib/sync'
import { HostError } from '#sdk'
import type { SkillFile } from './shelf.ts'

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = fs.constants

/** Linux resolves `/proc/self/fd/N` to the open folder itself, wherever it has been moved. */
export const canPin = process.platform === 'linux'
/** macOS cannot do that, but its O_NOFOLLOW_ANY refuses a link anywhere in the path that is opened. */
const noLinks = process.platform === 'darwin' ? 0x20000000 : O_NOFOLLOW

/** An open folder, below which no link is followed, even if a cell swaps one in meanwhile. */
export class PinnedFolder {
  readonly #path: string

  private constructor(path: string) {
    this.#path = path
  }

  /** `root` is trusted: only what lies below it can be a cell's work. */
  static at(root: string): PinnedFolder {
    return new PinnedFolder(fs.realpathSync(root))
  }

  /** Runs `work` in a folder below this one. */
  within<Value>(path: readonly string[], work: (folder: PinnedFolder) => Value, { make = false } = {}): Value {
    const [name, ...rest] = path
    if (name === undefined) return work(this)
    if (make && !this.#stat(name)) {
      fs.mkdirSync(this.#to(name))
      this.#sync()
    }
    const descriptor = this.#open(name, O_RDONLY | O_DIRECTORY)
    try {
      const folder = new PinnedFolder(canPin ? `/proc/self/fd/${descriptor}` : this.#to(name))
      return folder.within(rest, work, { make })
    } finally {
      fs.closeSync(descriptor)
    }
  }

  /** One at a time, so that a caller can give up on a huge folder. */
  *entries(): Generator<fs.Dirent> {
    const listing = fs.opendirSync(this.#path)
    try {
      for (let entry = listing.readSync(); entry; entry = listing.readSync()) yield entry
    } finally {
      listing.closeSync()
    }
  }

  /** `checkSize` can refuse the file before any of it is read. */
  read(name: string, checkSize: (size: number) => void): SkillFile {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    const descriptor = this.#open(name, O_RDONLY | O_NONBLOCK | O_NOCTTY)
    try {
      const stats = fs.fstatSync(descriptor)
      if (!stats.isFile()) throw new HostError('denied', `"${name}" is not a regular file.`)
      if (stats.nlink > 1) throw new HostError('denied', `"${name}" is a hard link, perhaps to a secret. Use a copy.`)
      checkSize(stats.size)
      const buffer = Buffer.alloc(stats.size)
      return { bytes: buffer.subarray(0, fs.readSync(descriptor, buffer)), executable: (stats.mode & 0o100) !== 0 }
    } finally {
      fs.closeSync(descriptor)
    }
  }

  create(name: string, { bytes, executable }: SkillFile): void {
    const descriptor = this.#open(name, O_WRONLY | O_CREAT | O_EXCL, executable ? 0o777 : 0o666)
    try {
      fs.writeFileSync(descriptor, bytes)
      syncToDisk(descriptor)
      this.#sync()
    } finally {
      fs.closeSync(descriptor)
    }
  }

  has(name: string): boolean {
    return this.#stat(name) !== undefined
  }

  rename(from: string, to: string): void {
    fs.renameSync(this.#to(from), this.#to(to))
    this.#sync()
  }

  /** `fs.rm` goes by path names, so a link swapped in could lead it out of the folder. */
  remove(name: string): void {
    const stats = this.#stat(name)
    if (stats?.isDirectory()) {
      this.within([name], (folder) => {
        for (const entry of [...folder.entries()]) folder.remove(entry.name)
      })
      fs.rmdirSync(this.#to(name))
    } else if (stats) fs.unlinkSync(this.#to(name))
  }

  #sync(): void {
    syncToDisk(this.#to('.'))
  }

  #open(name: string, flags: number, mode?: number): number {
    try {
      return fs.openSync(this.#to(name), flags | noLinks, mode)
    } catch (error) {
      if (!this.#stat(name)?.isSymbolicLink()) throw error
      throw new HostError('denied', `"${name}" is a link, and skills are not read through links. Use a copy.`)
    }
  }

  #stat(name: string): fs.Stats | undefined {
    return fs.lstatSync(this.#to(name), { throwIfNoEntry: false })
  }

  #to(name: string): string {
    return `${this.#path}/${name}`
  }
}
