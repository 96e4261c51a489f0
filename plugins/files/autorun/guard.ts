// No mount can guard a name that is not there yet, and Git's config has to stay writable. So these are checked after
// each change, and what a cell has put there is set aside.
import { hash } from 'node:crypto'
import { fchmodSync, fstatSync, readlinkSync, type Stats } from 'node:fs'
import { basename, dirname } from 'node:path'
import { attempt, isGone } from '#lib/errno'
import { readAndClose } from '#lib/no-follow/file'
import { isWithin } from '#lib/paths'
import { Disk } from '../disk/disk.ts'
import { below } from '../rules/paths.ts'
import { isApproved } from './approved.ts'
import { pointedAt } from './git.ts'
import { isHarmless, settingsIn } from './git-config.ts'
import { type AutorunPath, statsOf } from './paths.ts'

const maxKeptBytes = 2 ** 20
const unsearched = /(^|\/)(site-packages|node_modules|[^/]*\.env)(\/|$)/i

interface Entry extends AutorunPath {
  stats: Stats
  /** Undefined unless it is a regular file of a size that can be kept. */
  content: Buffer | undefined
}

export interface Change extends AutorunPath {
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
  readonly #disk = new Disk()
  readonly #root: string
  #accepted = new Map<string, Entry>()
  /** All that has been accepted, wherever it was, so that a copy or a move of it is nothing new. */
  readonly #known = new Set<string>()

  constructor(root: string) {
    this.#root = root
  }

  /** Sets aside what is new, if `isKernels` says that the kernel may have made it, and accepts the rest. */
  review(paths: readonly AutorunPath[], isKernels: (change: Change) => boolean): Held[] {
    const accepted = new Map<string, Entry>()
    const held: Held[] = []
    // Read first, so that whatever wrote them has done so before the kernel's doings are looked at.
    for (const entry of paths.flatMap((location) => this.#read(location) ?? [])) {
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
    if (stats.isSymbolicLink()) return [`link ${basename(path)} ${attempt(() => readlinkSync(path)) ?? ''}`]
    if (!content) return [`unread ${stats.ino} ${stats.ctimeMs}`]
    if (kind === 'script') return content.length > 0 ? [`script ${basename(path)} ${hash('sha256', content)}`] : []
    const isWatched = (text: string): boolean => {
      const target = pointedAt(dirname(path), text) ?? ''
      return isWithin(target, this.#root) && !unsearched.test(below(target, this.#root))
    }
    const text = content.toString()
    if (kind === 'git pointer') return !text || isWatched(text) ? [] : [`pointer ${path} ${text}`]
    return settingsIn(text)
      .filter((setting) => !isHarmless(setting))
      .filter(({ name, value }) => name !== 'core.worktree' || /["\\#;]/.test(value) || !isWatched(value))
      .map(({ name, value }) => `setting ${name} ${value}`)
  }

  #read(location: AutorunPath): Entry | undefined {
    const stats = statsOf(location.path)
    if (!stats) return undefined
    if (location.kind === 'reserved' || !stats.isFile()) return { ...location, stats, content: undefined }
    try {
      const file = this.#disk.at({ root: this.#root, path: location.path }, (folder, name) => folder.openFile(name))
      return { ...location, stats: file.stats, content: readAndClose(file, maxKeptBytes) }
    } catch (error) {
      // Behind a link, it is read at the path that the link leads to.
      return isGone(error) ? undefined : { ...location, stats, content: undefined }
    }
  }

  #setAside({ path, kind }: Entry, before: Entry | undefined): Held[] {
    let heldAs = `${path}.held`
    for (let number = 2; statsOf(heldAs); number++) heldAs = `${path}.${number}.held`
    try {
      this.#disk.at({ root: this.#root, path }, (folder, name) => {
        const { mode } = fstatSync(folder.descriptor)
        if (!(mode & 0o200)) fchmodSync(folder.descriptor, mode | 0o200)
        folder.rename(name, basename(heldAs))
        if (before?.content) folder.writeNew(name, before.content, before.stats.mode & 0o777)
      })
    } catch (error) {
      if (isGone(error)) return []
      throw error
    }
    return [{ path, heldAs, isRestored: before?.content !== undefined, isReserved: kind === 'reserved' }]
  }
}
