import { hash } from 'node:crypto'
import { createWriteStream, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { mkdtemp, rename } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { type Chunks, verified } from '#lib/hash'
import { newId } from '#lib/ids'
import { type FileLock, isLocked, takeNewLock, tryLock, withLock } from '#lib/lock'
import { orElse } from '#lib/or-else'
import { removeFolder } from '#lib/remove-folder'
import { syncFileSystem } from '#lib/sync'
import { HostError, makeFolder, replaceFile, type Settings, trustedProgram } from '#sdk'
import { filenameOf, type PackageFile } from './lock.ts'

const dayMs = 86_400_000
/** How long a layer stays that only a replay has used. */
const unnamedMs = 30 * dayMs

/**
 * The part of the cache that holds environments. A layer is a conda prefix or a virtual environment, named by all that
 * went into it, so equal ones are one. It cannot be moved, so it is built in place, and counts once it has its record.
 */
export class Store {
  /** Kernels can read it, so a layer that is built while one runs is there at once. */
  readonly layers: string
  readonly #root: string
  readonly #settings: Settings
  readonly #held = new Map<string, FileLock & { count: number }>()

  constructor(settings: Settings, user: string) {
    // A member's private packages are no other member's business.
    this.#root = join(settings.cacheDir, 'packages', settings.team ? hash('sha256', user).slice(0, 12) : 'own')
    this.#settings = settings
    this.layers = join(this.#root, 'layers')
  }

  /** Where a package is kept once it has matched its checksum. */
  pathOf(file: PackageFile): string {
    return join(this.#root, 'files', file.sha256, filenameOf(file))
  }

  has(file: PackageFile): boolean {
    return existsSync(this.pathOf(file))
  }

  async add(file: PackageFile, chunks: Chunks): Promise<void> {
    const mismatch = (): Error =>
      new HostError(
        'upstream_error',
        `${filenameOf(file)} does not have the checksum that its lock gives, so it is not installed.`,
      )
    const path = this.pathOf(file)
    await this.withWorkFolder(async (folder) => {
      await pipeline(verified(chunks, file, mismatch), createWriteStream(join(folder, 'file'), { flush: true }))
      makeFolder(dirname(path))
      await rename(join(folder, 'file'), path)
    })
  }

  async withWorkFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
    const folder = await mkdtemp(`${this.#folder('work')}/`)
    return work(folder).finally(() => removeFolder(folder))
  }

  layerOf(files: readonly PackageFile[], ...others: unknown[]): string {
    const key = JSON.stringify([files.map(({ sha256 }) => sha256).sort(), others])
    return join(this.layers, hash('sha256', key).slice(0, 20))
  }

  isBuilt(layer: string): boolean {
    return existsSync(this.#about(layer, 'files.json')) && existsSync(layer)
  }

  /** Builds the layer unless it is there. No process removes it until `release`, or this one's end. */
  async hold(
    layer: string,
    files: readonly PackageFile[],
    signal: AbortSignal,
    build: () => Promise<void>,
  ): Promise<void> {
    makeFolder(this.#about(layer))
    const take = async (): Promise<void> => {
      if (!this.isBuilt(layer)) await this.#build(layer, files, build)
      const held = this.#held.get(layer) ?? { ...takeNewLock(this.#about(layer, `${newId('holder')}.lock`)), count: 0 }
      this.#held.set(layer, { ...held, count: held.count + 1 })
    }
    await withLock(`${this.#about(layer)}.lock`, take, signal)
  }

  release(layer: string): void {
    const held = this.#held.get(layer)
    if (!held || --held.count > 0) return
    held.release()
    this.#held.delete(layer)
  }

  /** The layer stays for as long as that file names it. With none, it stays for a while. */
  noteUser(layer: string, file?: string): void {
    replaceFile(this.#about(layer, file ? `${hash('sha256', file).slice(0, 20)}.user` : 'used'), file ?? '')
  }

  /** Where the plan that was made from a recorded lock is remembered. */
  planFile(key: unknown): string {
    return join(this.#folder('plans'), `${hash('sha256', JSON.stringify(key)).slice(0, 32)}.json`)
  }

  /** Removes the layers that nothing uses, with the packages that only they had. */
  async sweep(): Promise<void> {
    const unused = new Set<string>()
    const kept = new Set<string>()
    for (const name of readdirSync(this.#folder('about')).filter((each) => !each.endsWith('.lock'))) {
      const layer = join(this.layers, name)
      const files: string[] = orElse(() => JSON.parse(readFileSync(this.#about(layer, 'files.json'), 'utf8'))) ?? []
      const lock = tryLock(`${this.#about(layer)}.lock`)
      const isUnused = lock !== null && !this.#isUsed(layer, name)
      try {
        if (isUnused) await this.#remove(layer)
      } finally {
        lock?.release()
      }
      for (const sha256 of files) (isUnused ? unused : kept).add(sha256)
    }
    for (const sha256 of unused) if (!kept.has(sha256)) await removeFolder(join(this.#root, 'files', sha256))
    // A host that was killed leaves these.
    for (const name of readdirSync(this.#folder('work')))
      if (ageOf(join(this.#root, 'work', name)) > dayMs) await removeFolder(join(this.#root, 'work', name))
  }

  close(): void {
    for (const held of this.#held.values()) held.release()
    this.#held.clear()
  }

  async #build(layer: string, files: readonly PackageFile[], build: () => Promise<void>): Promise<void> {
    await this.#remove(layer)
    makeFolder(layer)
    try {
      await build()
      await syncFileSystem(layer, trustedProgram('sync', this.#settings))
      replaceFile(this.#about(layer, 'files.json'), JSON.stringify(files.map(({ sha256 }) => sha256)))
    } catch (error) {
      await removeFolder(layer)
      throw error
    }
  }

  async #remove(layer: string): Promise<void> {
    rmSync(this.#about(layer, 'files.json'), { force: true })
    await removeFolder(layer)
  }

  #isUsed(layer: string, name: string): boolean {
    const isUser = (note: string): boolean => {
      if (note.endsWith('.lock')) return isLocked(note)
      if (note.endsWith('used')) return ageOf(note) < unnamedMs
      return orElse(() => readFileSync(readFileSync(note, 'utf8'), 'utf8').includes(name)) ?? false
    }
    const notes = readdirSync(this.#about(layer)).flatMap((each) =>
      each === 'files.json' ? [] : this.#about(layer, each),
    )
    const stale = notes.filter((note) => !isUser(note))
    for (const note of stale) rmSync(note, { force: true })
    return stale.length < notes.length
  }

  /** Beside the layer, since its build may write anything in it. */
  #about(layer: string, file = ''): string {
    return join(this.#root, 'about', layer.slice(this.layers.length), file)
  }

  #folder(name: string): string {
    makeFolder(join(this.#root, name))
    return join(this.#root, name)
  }
}

function ageOf(path: string): number {
  return Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now())
}
