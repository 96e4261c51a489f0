import { dirname, join } from 'node:path'
import type { Installing } from 'labhost/plugins/sandbox/contract'
import { openFile, toHandle } from '#lib/no-follow/file'
import { HostError, z } from '#sdk'
import type { Environment } from './contract.ts'
import { type CondaPackage, isSource, minorOf, type PackageFile, type Plan, pythonAmong } from './lock.ts'
import type { Context } from './needs.ts'
import type { Python } from './pythons.ts'
import { Solver } from './solver.ts'
import { Steps } from './steps.ts'
import type { Store } from './store.ts'

/** Turns files with checksums into layers, for one caller. Each that it gives is held until `release`. */
export class Builder {
  readonly solver: Solver
  readonly store: Store
  readonly held = new Set<string>()
  readonly onProgress: (line: string) => void
  readonly #steps: Steps
  readonly #who: Installing

  constructor(context: Context, who: Installing, store: Store, onProgress: (line: string) => void) {
    this.#steps = new Steps(context, who, store, onProgress)
    this.#who = who
    this.solver = new Solver(this.#steps)
    this.store = store
    this.onProgress = onProgress
  }

  async build(plan: Plan): Promise<Environment> {
    const { conda, conda_added, pypi, installer, variables } = plan
    const base = await this.basePython(plan)
    const own = await this.condaLayer(conda, installer)
    const added = await this.condaLayer(conda_added, installer)
    const layer = this.#pypiLayer(plan, base)
    await this.#hold(layer, pypi, async () => {
      const files = await this.#install(pypi, 'Python')
      await this.#steps.run({
        name: 'install_pypi',
        input: { files, layer, python: base.executable, has_packages: own !== undefined },
        output: z.null(),
        readable: [base.prefix, ...files.map(dirname)],
        writable: [layer],
        // A source package fetches what it is built with.
        isOnline: pypi.some(isSource),
        needsTools: false,
      })
    })
    const prefixes = [
      ...(own ? [{ path: own, packages: conda }] : []),
      ...(added ? [{ path: added, packages: conda_added }] : []),
    ]
    return { python: join(layer, 'bin', 'python'), prefixes, wheels: pypi, variables, local: [] }
  }

  async isBuilt(plan: Plan): Promise<boolean> {
    const { conda, conda_added, installer } = plan
    const layers = [conda, conda_added].flatMap((each) => (each.length > 0 ? this.#condaPath(each, installer) : []))
    if (!layers.every((layer) => this.store.isBuilt(layer))) return false
    const base = await this.basePython(plan).catch(() => undefined)
    return base !== undefined && this.store.isBuilt(this.#pypiLayer(plan, base))
  }

  async basePython({ conda, python, installer }: Pick<Plan, 'conda' | 'python' | 'installer'>): Promise<Python> {
    const version = pythonAmong(conda)
    const prefix = version && (await this.condaLayer(conda, installer))
    if (prefix) return { executable: join(prefix, 'bin', 'python3'), prefix, version }
    const found = await this.localPython((each) => minorOf(each) === minorOf(python))
    if (found) return found
    throw new HostError(
      'unavailable',
      `The environment needs Python ${minorOf(python)}, which is not on this machine's PATH.`,
    )
  }

  async localPython(accepts: (version: string) => boolean): Promise<Python | undefined> {
    for await (const python of this.#steps.pythons()) if (accepts(python.version)) return python
    return undefined
  }

  async condaLayer(packages: CondaPackage[], installer?: PackageFile): Promise<string | undefined> {
    if (packages.length === 0) return undefined
    const layer = this.#condaPath(packages, installer)
    await this.#hold(layer, packages, async () => {
      const files = await this.#install(packages, 'conda')
      const wheel = this.#steps.conda ? undefined : installer && this.store.pathOf(installer)
      await this.#steps.run({
        name: 'install_conda',
        input: { files, layer, installer: wheel ?? null },
        output: z.null(),
        readable: [...files, wheel ?? []].flat().map(dirname),
        writable: [layer],
        // Bioconda's data packages fetch their data as they are installed.
        isOnline: !installer,
        needsTools: !this.#steps.conda && !wheel,
      })
    })
    return layer
  }

  async download(files: PackageFile[], readsProject = false): Promise<void> {
    const wanted = files.filter((file) => !this.store.has(file))
    if (wanted.length === 0) return
    this.onProgress(`Downloading ${count(wanted)}.`)
    await this.#steps.run({
      name: 'download',
      input: { files: wanted },
      output: z.null(),
      readsProject,
      isOnline: true,
      needsTools: false,
      collect: async (folder) => {
        for (const file of wanted) {
          const handle = await toHandle(openFile(join(folder, file.sha256)).descriptor)
          await this.store.add(file, handle.createReadStream())
        }
      },
    })
  }

  release(): void {
    for (const layer of this.held) this.store.release(layer)
  }

  async #install(files: PackageFile[], kind: string): Promise<string[]> {
    await this.download(files)
    this.onProgress(`Installing ${count(files, kind)}.`)
    return files.map((file) => this.store.pathOf(file))
  }

  async #hold(layer: string, files: PackageFile[], build: () => Promise<void>): Promise<void> {
    if (this.held.has(layer)) return
    await this.store.hold(layer, files, this.#who.signal, build)
    this.held.add(layer)
  }

  /** A crate's own installer could put anything there, so what it builds is shared with no other. */
  #condaPath(packages: CondaPackage[], installer: PackageFile | undefined): string {
    return this.store.layerOf(packages, this.#steps.conda ? undefined : installer?.sha256)
  }

  #pypiLayer({ pypi }: Plan, { executable, version }: Python): string {
    return this.store.layerOf(pypi, executable, version)
  }
}

function count(files: readonly unknown[], kind = ''): string {
  return `${files.length} ${kind && `${kind} `}package${files.length === 1 ? '' : 's'}`
}
