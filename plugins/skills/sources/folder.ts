import { realpathSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { attempt, describeErrno, errnoOf } from '#lib/errno'
import { newId } from '#lib/ids'
import { readAndClose } from '#lib/no-follow/file'
import { Folder, type IfMissing } from '#lib/no-follow/folder'
import { HostError } from '#sdk'
import { moduleOf, pathProblem } from '../names.ts'
import type { Limits } from '../options.ts'
import type { Location } from './locations.ts'
import {
  type Contents,
  type Files,
  requireFileFits,
  requireSkillFits,
  type SkillFile,
  type SkillSource,
  tooLarge,
} from './source.ts'

/** What tools leave behind. Nobody misses it. */
const junk = ['__pycache__', '.DS_Store', 'Thumbs.db']

/** Skills that are folders on disk, where people may also change them by hand. */
export class FolderSource implements SkillSource {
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
    this.#reading('.', (folder) => {
      let seen = 0
      for (const entry of folder.entries()) {
        if (entry.kind !== 'file' && !entry.name.startsWith('.')) names.push(entry.name)
        // Stray files get an allowance of their own.
        if (names.length > this.#limits.scopeSkills || ++seen > 2 * this.#limits.scopeSkills + 10) throw this.#full()
      }
    })
    return names.sort()
  }

  read(name: string, path: string): Buffer | undefined {
    return this.#reading(join(name, dirname(path)), (folder) => this.#file(folder, path).bytes)
  }

  contents(name: string): Contents {
    const files = new Map<string, SkillFile>()
    const omitted: string[] = []
    // Folders count too, or a tree of empty ones could keep the host busy.
    const mostEntries = 4 * this.#limits.files
    let seen = 0

    const gather = (folder: Folder, prefix: string): void => {
      for (const entry of folder.entries()) {
        if (++seen > mostEntries) throw tooLarge(`A skill may have ${mostEntries} files and folders`, 'files')
        if (junk.includes(entry.name)) continue
        const path = prefix + entry.name
        const problem =
          entry.kind === 'file' || entry.kind === 'folder' ? pathProblem(path) : 'is a link, pipe or device'
        if (problem) omitted.push(`${JSON.stringify(path)} ${problem}, so it is no part of the skill.`)
        else if (entry.kind === 'folder') within(folder, entry.name, (inner) => gather(inner, `${path}/`))
        else requireSkillFits(files.set(path, this.#file(folder, path)), this.#limits)
      }
    }
    this.#explaining(name, () => this.#within(name, (folder) => gather(folder, '')))
    return { files, omitted }
  }

  has(name: string): boolean {
    return this.#reading('.', (folder) => folder.find(name)) !== undefined
  }

  requireRoomFor(name: string): void {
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
    const swap = (top: Folder): void => {
      try {
        for (const [path, file] of files ?? [])
          within(top, join(staged, dirname(path)), (folder) => create(folder, basename(path), file), 'make')
        if (top.find(name)) top.rename(name, retired)
        if (files) top.rename(staged, name)
      } catch (error) {
        if (top.find(retired)) top.rename(retired, name)
        top.removeTree(staged)
        throw error
      }
      // The change is made, and must not be reported as failed for the sake of a hidden leftover.
      attempt(() => top.removeTree(retired))
    }
    this.#explaining(name, () => this.#within('.', swap, 'make'))
  }

  /** Changes one file, if it is still as it was published. What a person has written there since is theirs. */
  amend(name: string, path: string, before: Buffer, after: Buffer): void {
    this.#reading(join(name, dirname(path)), (folder) => {
      const file = this.#file(folder, path)
      if (!file.bytes.equals(before)) return
      const staged = `.${newId('new')}`
      create(folder, staged, { ...file, bytes: after })
      folder.rename(staged, basename(path))
    })
  }

  #full(): HostError {
    return tooLarge(`${this.path} may hold ${this.#limits.scopeSkills} skills, and little else`, 'scopeSkills')
  }

  /** `path` is within the skill, and `folder` holds the file. */
  #file(folder: Folder, path: string): SkillFile {
    const name = basename(path)
    const file = refusingLink(folder, name, () => folder.openFile(name))
    const { stats } = file
    const bytes = readAndClose(file, this.#limits.fileBytes)
    if (stats.isFile() && stats.nlink > 1)
      throw new HostError('denied', `"${name}" is a hard link, perhaps to a secret. Use a copy.`)
    if (stats.isFile()) requireFileFits(path, stats.size, this.#limits)
    if (!bytes) throw new HostError('denied', `"${name}" is not a regular file.`)
    return { bytes, executable: (stats.mode & 0o100) !== 0 }
  }

  #within<Value>(path: string, work: (folder: Folder) => Value, ifMissing?: IfMissing): Value {
    const { root, below } = this.#location
    return Folder.open(realpathSync(root)).use((top) => within(top, join(...below, path), work, ifMissing))
  }

  /** Undefined if something on the way does not exist. */
  #reading<Value>(path: string, work: (folder: Folder) => Value): Value | undefined {
    return this.#explaining(path, () => {
      try {
        return this.#within(path, work)
      } catch (error) {
        if (errnoOf(error) === 'ENOENT') return undefined
        throw error
      }
    })
  }

  /** The system's own message would name a descriptor, not the folder. */
  #explaining<Value>(path: string, work: () => Value): Value {
    try {
      return work()
    } catch (error) {
      if (!errnoOf(error)) throw error
      throw new HostError('failed', `Cannot use ${join(this.path, path)}: ${describeErrno(error)}.`, { cause: error })
    }
  }
}

/** Goes one name at a time, so that a link on the way can be named. */
function within<Value>(folder: Folder, path: string, work: (folder: Folder) => Value, ifMissing?: IfMissing): Value {
  if (!path) return work(folder)
  const [name = '', ...rest] = path.split('/')
  const inner = refusingLink(folder, name, () => folder.enter(name, ifMissing))
  return inner.use(() => within(inner, rest.join('/'), work, ifMissing))
}

function refusingLink<Value>(folder: Folder, name: string, open: () => Value): Value {
  try {
    return open()
  } catch (error) {
    if (!folder.find(name)?.isSymbolicLink()) throw error
    throw new HostError('denied', `"${name}" is a link, and skills are not read through links. Use a copy.`)
  }
}

function create(folder: Folder, name: string, { bytes, executable }: SkillFile): void {
  folder.writeNew(name, bytes, executable ? 0o777 : 0o666)
}
