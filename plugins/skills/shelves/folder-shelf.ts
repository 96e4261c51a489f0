import { join } from 'node:path'
import { newId } from '#lib/ids'
import { HostError } from '#sdk'
import { moduleOf, pathProblem } from '../names.ts'
import type { Limits } from '../options.ts'
import { canPin, PinnedFolder } from './pinned-folder.ts'
import {
  type Contents,
  type Files,
  requireFileFits,
  requireSkillFits,
  type Shelf,
  type SkillFile,
  tooLarge,
} from './shelf.ts'

/** What tools leave behind. Nobody misses it. */
const litter = ['__pycache__', '.DS_Store', 'Thumbs.db']

export interface Location {
  origin: 'project' | 'personal'
  owner: string
  /** The data folder or the workspace. */
  root: string
  below: readonly string[]
  cellsCanWrite?: boolean
}

/** Skills that are folders on disk, where people may also change them by hand. */
export class FolderShelf implements Shelf {
  readonly origin: Location['origin']
  readonly owner: string
  readonly path: string
  readonly #location: Location
  readonly #limits: Limits

  constructor(location: Location, limits: Limits) {
    this.origin = location.origin
    this.owner = location.owner
    this.path = join(location.root, ...location.below)
    this.#location = location
    this.#limits = limits
  }

  names(): string[] {
    const names: string[] = []
    this.#reading([], (folder) => {
      let seen = 0
      for (const entry of folder.entries()) {
        if (!entry.isFile() && !entry.name.startsWith('.')) names.push(entry.name)
        // Stray files get an allowance of their own.
        if (names.length > this.#limits.scopeSkills || ++seen > 2 * this.#limits.scopeSkills + 10) throw this.#full()
      }
    })
    return names.sort()
  }

  read(name: string, path: string): Buffer | undefined {
    const parts = path.split('/')
    const file = parts.pop() ?? ''
    return this.#reading([name, ...parts], (folder) => this.#file(folder, file, path).bytes)
  }

  contents(name: string): Contents {
    const files = new Map<string, SkillFile>()
    const omitted: string[] = []
    // Folders count too, or a tree of empty ones could keep the host busy.
    const mostEntries = 4 * this.#limits.files
    let seen = 0

    const gather = (folder: PinnedFolder, prefix: string): void => {
      for (const entry of folder.entries()) {
        if (++seen > mostEntries) throw tooLarge(`A skill may have ${mostEntries} files and folders`, 'files')
        if (litter.includes(entry.name)) continue
        const path = prefix + entry.name
        const problem = entry.isFile() || entry.isDirectory() ? pathProblem(path) : 'is a link, pipe or device'
        if (problem) omitted.push(`${JSON.stringify(path)} ${problem}, so it is no part of the skill.`)
        else if (entry.isDirectory()) folder.within([entry.name], (inner) => gather(inner, `${path}/`))
        else requireSkillFits(files.set(path, this.#file(folder, entry.name, path)), this.#limits)
      }
    }
    this.#explaining([name], () => this.#within([name], (folder) => gather(folder, '')))
    return { files, omitted }
  }

  has(name: string): boolean {
    return this.#reading([], (shelf) => shelf.has(name)) ?? false
  }

  requireRoomFor(name: string): void {
    if (this.#location.cellsCanWrite && !canPin)
      throw new HostError('unavailable', `Only on Linux can the host write ${this.path} safely. Change it by hand.`)
    const names = this.names()
    if (names.includes(name)) return
    if (names.length >= this.#limits.scopeSkills) throw this.#full()
    if (names.some((other) => moduleOf(other) === moduleOf(name)))
      throw new HostError('conflict', `${this.path} has "${name}" in another spelling. Use that one, or a new name.`)
  }

  /** Puts these files in the place of a skill's folder, all or none. With no files, it removes the folder. */
  replace(name: string, files: Files | null): void {
    // Names that begin with a dot are never listed.
    const [staged, retired] = [`.${newId('new')}`, `.${newId('old')}`]
    const swap = (shelf: PinnedFolder): void => {
      try {
        for (const [path, file] of files ?? []) {
          const parts = [staged, ...path.split('/')]
          const fileName = parts.pop() ?? ''
          shelf.within(parts, (folder) => folder.create(fileName, file), { make: true })
        }
        if (shelf.has(name)) shelf.rename(name, retired)
        if (files) shelf.rename(staged, name)
      } catch (error) {
        if (shelf.has(retired)) shelf.rename(retired, name)
        shelf.remove(staged)
        throw error
      }
      try {
        shelf.remove(retired)
      } catch {
        // The change is made, and must not be reported as failed for the sake of a hidden leftover.
      }
    }
    this.#explaining([name], () => this.#within([], swap, { make: true }))
  }

  /** Changes one file, if it is still as it was published. What a person has written there since is theirs. */
  amend(name: string, path: string, before: Buffer, after: Buffer): void {
    const parts = path.split('/')
    const fileName = parts.pop() ?? ''
    this.#reading([name, ...parts], (folder) => {
      const file = this.#file(folder, fileName, path)
      if (!file.bytes.equals(before)) return
      const staged = `.${newId('new')}`
      folder.create(staged, { ...file, bytes: after })
      folder.rename(staged, fileName)
    })
  }

  #full(): HostError {
    return tooLarge(`${this.path} may hold ${this.#limits.scopeSkills} skills, and little else`, 'scopeSkills')
  }

  #file(folder: PinnedFolder, name: string, path: string): SkillFile {
    return folder.read(name, (size) => requireFileFits(path, size, this.#limits))
  }

  #within<Value>(path: string[], work: (folder: PinnedFolder) => Value, options?: { make: boolean }): Value {
    const { root, below } = this.#location
    return PinnedFolder.at(root).within([...below, ...path], work, options)
  }

  /** Undefined if something on the way does not exist. */
  #reading<Value>(path: string[], work: (folder: PinnedFolder) => Value): Value | undefined {
    return this.#explaining(path, () => {
      try {
        return this.#within(path, work)
      } catch (error) {
        if (codeOf(error) === 'ENOENT') return undefined
        throw error
      }
    })
  }

  /** The system's own message would name a descriptor, not the folder. */
  #explaining<Value>(path: string[], work: () => Value): Value {
    try {
      return work()
    } catch (error) {
      if (error instanceof HostError || !(error instanceof Error) || !codeOf(error)) throw error
      throw new HostError('failed', `Cannot use ${join(this.path, ...path)}: ${error.message.split(',')[0]}.`, {
        cause: error,
      })
    }
  }
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code
}
