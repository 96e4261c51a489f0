import { isUtf8 } from 'node:buffer'
import { lstatSync, opendirSync, type Stats } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { relative } from 'node:path'
import { errnoOf, isGone } from '#lib/errno'
import type { Budget } from '../budget.ts'
import { holdsAutorun, isSecretPath, marksOf } from './names.ts'
import { childOf } from './paths.ts'

/** What one folder held. Paths are relative to the root. */
interface Listing {
  inode: number
  changedAt: number
  /** The folder was already old when it was read, so any later change gives it another `changedAt`. */
  isSettled: boolean
  size: number
  folders: string[]
  links: string[]
  marked: string[]
  /** It has an entry whose name is not UTF-8. */
  isGarbled: boolean
}

/** A tree at one moment. Paths are relative to the root. */
export interface Tree {
  links: string[]
  /** The entries whose names put them in a tier. */
  marked: string[]
  /** Entries that would be marked, but whose paths are not UTF-8, so that no string leads to them. */
  unnamable: string[]
  /** Each folder that was read, with its inode, shallowest first. */
  folders: Map<string, Pick<Listing, 'inode' | 'isGarbled'>>
  /** Two trees have the same revision only if nothing was made, removed or renamed between them. */
  revision: number
}

/**
 * Finds the links in a tree, without following any. A link cannot be made without changing its folder's
 * change time, which no user can set, so a refresh costs one `lstat` for each folder.
 */
export class TreeIndex {
  readonly #root: string
  readonly #enters: (folder: string) => boolean
  readonly #isWanted: (path: string, isFolder: boolean) => boolean
  #listings = new Map<string, Listing>()
  #revision = 0

  /** Entries that are wanted are marked, whatever their names. */
  constructor(
    root: string,
    enters: (folder: string) => boolean,
    isWanted: (path: string, isFolder: boolean) => boolean = () => false,
  ) {
    this.#isWanted = isWanted
    this.#root = root
    this.#enters = enters
  }

  /** Throws if a folder cannot be read, or the budget runs out. What was read by then is kept for the next try. */
  async refresh(budget: Budget): Promise<Tree> {
    const found = new Map<string, Listing>()
    const pending = ['']
    for (const folder of pending) {
      const listing = this.#unchanged(folder) ?? (await this.#list(folder, budget))
      if (!listing) continue
      found.set(folder, listing)
      for (const child of listing.folders) if (this.#enters(child)) pending.push(child)
      if (budget.spend(listing.size)) await budget.pause()
    }
    this.#listings = found
    const listings = [...found.values()]
    return {
      links: listings.flatMap(({ links }) => links),
      marked: listings.flatMap(({ marked }) => marked),
      unnamable: await this.#unnamable(found, budget),
      folders: found,
      revision: this.#revision,
    }
  }

  hasSameRoot(): boolean {
    return this.#statFolder('')?.ino === this.#listings.get('')?.inode
  }

  async #unnamable(listings: Map<string, Listing>, budget: Budget): Promise<string[]> {
    const pending = [...listings].flatMap(([folder, { isGarbled }]) =>
      isGarbled ? Buffer.from(`${this.#root}/${folder}`) : [],
    )
    const unnamable: string[] = []
    for (const folder of pending) {
      const entries = await readdir(folder, { encoding: 'buffer', withFileTypes: true }).catch(() => [])
      for (const entry of entries) {
        const path = Buffer.concat([folder, Buffer.from('/'), entry.name])
        const name = relative(this.#root, String(path))
        if (isUtf8(path)) continue
        if (isSecretPath(name) || this.#isWanted(name, entry.isDirectory())) unnamable.push(name)
        else if (entry.isDirectory()) pending.push(path)
      }
      if (budget.spend(entries.length)) await budget.pause()
    }
    return unnamable
  }

  #unchanged(folder: string): Listing | undefined {
    const known = this.#listings.get(folder)
    if (!known?.isSettled) return undefined
    const stats = this.#statFolder(folder)
    return stats?.ctimeMs === known.changedAt && stats.ino === known.inode ? known : undefined
  }

  async #list(folder: string, budget: Budget): Promise<Listing | undefined> {
    this.#revision++
    const now = Date.now()
    const stats = this.#statFolder(folder)
    const directory = stats && this.#look(folder, (path) => opendirSync(path, { bufferSize: 512 }))
    if (!stats || !directory) return undefined
    const { ino: inode, ctimeMs: changedAt } = stats
    const isSettled = now - changedAt > clockTick(changedAt)
    const holdsRun = holdsAutorun(folder)
    const listing: Listing = {
      inode,
      changedAt,
      isSettled,
      size: 0,
      folders: [],
      links: [],
      marked: [],
      isGarbled: false,
    }
    try {
      for (let entry = directory.readSync(); entry; entry = directory.readSync()) {
        const path = childOf(folder, entry.name)
        listing.isGarbled ||= entry.name.includes('\ufffd')
        if (entry.isSymbolicLink()) listing.links.push(path)
        else if (entry.isDirectory()) listing.folders.push(path)
        const isMarked = marksOf(entry.isDirectory() || holdsRun ? path : entry.name).length > 0
        if (isMarked || this.#isWanted(path, !entry.isFile())) listing.marked.push(path)
        if (++listing.size % 512 === 0 && budget.spend()) await budget.pause()
      }
    } finally {
      directory.closeSync()
    }
    this.#listings.set(folder, listing)
    return listing
  }

  #statFolder(folder: string): Stats | undefined {
    const stats = this.#look(folder, (path) => lstatSync(path))
    return stats?.isDirectory() ? stats : undefined
  }

  /** Undefined if the folder has gone. */
  #look<Value>(folder: string, look: (path: string) => Value): Value | undefined {
    try {
      return look(`${this.#root}/${folder}`)
    } catch (error) {
      if (isGone(error)) return undefined
      throw new Error(`the folder "${folder || '.'}" could not be read (${errnoOf(error)})`, { cause: error })
    }
  }
}

const fineTickMilliseconds = 25

/** For how long changes may share one time stamp. Some file systems count in whole seconds, or in twos. */
function clockTick(stamp: number): number {
  return stamp % 1000 === 0 ? 2000 + fineTickMilliseconds : fineTickMilliseconds
}
