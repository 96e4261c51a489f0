// No mount can guard a name that is not there yet, and Git's config has to stay writable. So these are checked after
// each change, and what a cell has put there is set aside.
import { hash } from 'node:crypto'
import {
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  readFileSync,
  readlinkSync,
  type Stats,
  writeFileSync,
} from 'node:fs'
import { basename, dirname } from 'node:path'
import { syncToDisk } from '#lib/sync'
import type { Disk } from '../disk/disk.ts'
import type { At } from '../disk/system.ts'
import { below, isGone, isWithin } from '../rules/paths.ts'
import { isApproved } from './approved.ts'
import { pointedAt } from './git.ts'
import { isHarmless, settingsIn } from './git-config.ts'
import { type AutorunPlace, statsOf } from './places.ts'

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK } = constants
const maxKeptBytes = 2 ** 20
const unsearched = /(^|\/)(site-packages|node_modules|[^/]*\.env)(\/|$)/i

interface Entry extends AutorunPlace {
  stats: Stats
  /** Undefined unless it is a regular file of a size that can be kept. */
  content: Buffer | undefined
}

export interface Change extends AutorunPlace {
  now: Stats
  before: Stats | undefined
}

export interface Held {
  path: string
  heldAs: string
  /** What was there before is back in its place. */
  isRestored: boolean
  isReserved: boolean
}

/** Keeps a kernel from adding to what other programs would run in one tree. */
export class AutorunGuard {
  readonly #disk: Disk
  readonly #root: string
  #accepted = new Map<string, Entry>()
  /** All that has been accepted, wherever it was, so that a copy or a move of it is nothing new. */
  readonly #known = new Set<string>()

  constructor(disk: Disk, root: string) {
    this.#disk = disk
    this.#root = root
  }

  /** Sets aside what is new, if `isKernels` says that the kernel may have made it, and accepts the rest. */
  review(places: readonly AutorunPlace[], isKernels: (change: Change) => boolean): Held[] {
    const accepted = new Map<string, Entry>()
    const held: Held[] = []
    // Read first, so that whatever wrote them has done so before the kernel's doings are looked at.
    for (const entry of places.flatMap((place) => this.#read(place) ?? [])) {
      const { path, kind, stats, content } = entry
      const before = this.#accepted.get(path)
      const runs = this.#whatRuns(entry)
      const isNew = runs.some((each) => !this.#known.has(each)) && !(content && isApproved(path, content))
      if (isNew && isKernels({ path, kind, now: stats, before: before?.stats })) {
        held.push(...this.#setAside(entry, before))
        if (before) accepted.set(path, before)
      } else {
        accepted.set(path, entry)
        for (const each of runs) this.#known.add(each)
      }
    }
    this.#accepted = accepted
    return held
  }

  /** A line for each thing that a program would run because of it. */
  #whatRuns({ path, kind, stats, content }: Entry): string[] {
    if (kind === 'reserved') return [`reserved ${path}`]
    if (stats.isDirectory()) return []
    if (stats.isSymbolicLink()) return [`link ${basename(path)} ${linkTextOf(path)}`]
    if (!content) return [`unread ${stats.ino} ${stats.ctimeMs}`]
    if (kind === 'script') return content.length > 0 ? [`script ${basename(path)} ${hash('sha256', content)}`] : []
    const isWatched = (text: string): boolean => {
      const target = pointedAt(dirname(path), text) ?? ''
      return isWithin(this.#root, target) && !unsearched.test(below(this.#root, target))
    }
    const text = content.toString()
    if (kind === 'git pointer') return !text || isWatched(text) ? [] : [`pointer ${path} ${text}`]
    return settingsIn(text)
      .filter((setting) => !isHarmless(setting))
      .filter(({ name, value }) => name !== 'core.worktree' || /["\\#;]/.test(value) || !isWatched(value))
      .map(({ name, value }) => `setting ${name} ${value}`)
  }

  #read(place: AutorunPlace): Entry | undefined {
    const stats = statsOf(place.path)
    if (!stats) return undefined
    if (place.kind === 'reserved' || !stats.isFile()) return { ...place, stats, content: undefined }
    try {
      const descriptor = this.#at(place.path, (at) => this.#disk.system.open(at, O_RDONLY | O_NOFOLLOW | O_NONBLOCK))
      try {
        const opened = fstatSync(descriptor)
        const isKept = opened.isFile() && opened.size <= maxKeptBytes
        return { ...place, stats: opened, content: isKept ? readFileSync(descriptor) : undefined }
      } finally {
        closeSync(descriptor)
      }
    } catch (error) {
      // Behind a link, it is read at the path that the link leads to.
      return isGone(error) ? undefined : { ...place, stats, content: undefined }
    }
  }

  #setAside({ path, kind }: Entry, before: Entry | undefined): Held[] {
    const { system } = this.#disk
    let heldAs = `${path}.held`
    for (let number = 2; statsOf(heldAs); number++) heldAs = `${path}.${number}.held`
    try {
      this.#at(path, (at) => {
        const [folder] = at
        const { mode } = fstatSync(folder)
        if (!(mode & 0o200)) fchmodSync(folder, mode | 0o200)
        system.rename(at, [folder, basename(heldAs)])
        syncToDisk(folder)
        if (!before?.content) return
        const restored = system.open(at, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW, before.stats.mode & 0o777)
        try {
          writeFileSync(restored, before.content)
          syncToDisk(restored, folder)
        } finally {
          closeSync(restored)
        }
      })
    } catch (error) {
      if (isGone(error)) return []
      throw error
    }
    return [{ path, heldAs, isRestored: before?.content !== undefined, isReserved: kind === 'reserved' }]
  }

  #at<Value>(path: string, work: (at: At) => Value): Value {
    return this.#disk.at({ root: this.#root, path, name: path }, work)
  }
}

function linkTextOf(path: string): string {
  try {
    return readlinkSync(path)
  } catch {
    return ''
  }
}
