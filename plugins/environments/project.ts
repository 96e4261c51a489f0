import { hash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { projectFolders } from 'labhost/plugins/sandbox/contract'
import { withLock } from '#lib/lock'
import { clip, didYouMean } from '#lib/wording'
import { HostError, makeFolder, replaceFile, type Session, type Settings } from '#sdk'
import type { Builder } from './builder.ts'
import type { Environment, Prefix } from './contract.ts'
import { type CondaPackage, type Plan, platform, pythonAmong, type Spec } from './lock.ts'
import { condaRange, isInRange } from './python-range.ts'

/** `layers` are what it was last built as, which stay in the cache for as long as they are named here. */
export interface Named {
  name: string
  spec: Spec
  plan: Plan
  local: string[]
  layers: string[]
  created_at: number
}

/** What `%conda install` has added to one interpreter. */
interface Added {
  specs: string[]
  channels: string[]
  packages: CondaPackage[]
  layers: string[]
}

/** A project's environments, which are small files beside its home folder. */
export class Project {
  readonly #folder: string
  readonly #workspace: string

  constructor(session: Session, settings: Settings) {
    this.#folder = join(projectFolders(session, settings).own, 'environments')
    this.#workspace = session.workspace
  }

  list(): Named[] {
    const files = existsSync(this.#folder) ? readdirSync(this.#folder) : []
    return files
      .flatMap((file) => (/^named-\w+\.json$/.test(file) && read<Named>(join(this.#folder, file))) || [])
      .sort((a, b) => a.created_at - b.created_at)
  }

  get(name: string): Named {
    const named = read<Named>(this.#file('named', name))
    if (named) return named
    const hint = didYouMean(
      name,
      this.list().map((each) => each.name),
    )
    throw new HostError(
      'not_found',
      `This project has no environment "${clip(name, 100)}".${hint} Make one with envs.create.`,
    )
  }

  delete(name: string): void {
    rmSync(this.#file('named', this.get(name).name))
  }

  /** One that was made from the same request keeps its versions. */
  create(
    builder: Builder,
    name: string,
    spec: Spec,
    signal: AbortSignal,
  ): Promise<{ named: Named; replaced: boolean }> {
    const file = this.#file('named', name)
    return this.#exclusively(file, signal, async () => {
      const before = read<Named>(file)
      const isSame = before?.plan.platform === platform && isDeepStrictEqual(before.spec, spec)
      const named = isSame
        ? before
        : { name, spec, ...(await this.#solve(builder, spec)), layers: [], created_at: Date.now() }
      await builder.build(named.plan)
      return { named: this.#save(builder, file, named), replaced: before !== undefined && !isSame }
    })
  }

  /** It is built again from its lock, if the cache has lost it. */
  async open(builder: Builder, name: string): Promise<Environment> {
    const named = this.get(name)
    const environment = await builder.build(named.plan)
    if (!isDeepStrictEqual(named.layers, [...builder.held])) this.#save(builder, this.#file('named', name), named)
    return { ...environment, local: named.local, spec: named.spec }
  }

  async added(builder: Builder, interpreter: string): Promise<Prefix | undefined> {
    const { packages = [] } = read<Added>(this.#file('added', interpreter)) ?? {}
    const path = await builder.condaLayer(packages)
    if (path) builder.store.noteUser(path, this.#file('added', interpreter))
    return path ? { path, packages } : undefined
  }

  /** An environment's own packages are solved for again, so that R, say, sees both its old libraries and the new. */
  add(
    builder: Builder,
    { executable, version, environment }: { executable: string; version: string; environment?: Environment },
    wanted: Pick<Added, 'specs' | 'channels'>,
    signal: AbortSignal,
  ): Promise<Prefix> {
    const file = this.#file('added', executable)
    return this.#exclusively(file, signal, async () => {
      const { conda = [], channels: own = [] } = environment?.spec ?? {}
      const before = read<Added>(file) ?? { specs: conda, channels: own, packages: [] }
      const names = new Set(wanted.specs.map(nameIn))
      const specs = [...before.specs.filter((spec) => !names.has(nameIn(spec))), ...wanted.specs]
      const channels = [...new Set([...wanted.channels, ...before.channels])]
      const isKnown = before.packages.length > 0 && wanted.specs.every((spec) => before.specs.includes(spec))
      builder.onProgress(`Solving for ${specs.join(', ')}.`)
      const packages = isKnown ? before.packages : await builder.solver.conda(specs, channels, version)
      const path = (await builder.condaLayer(packages)) ?? ''
      this.#save(builder, file, { specs, channels, packages, layers: [] })
      return { path, packages }
    })
  }

  /** Python comes from conda if anything does, or if this machine has none in the range. */
  async #solve(builder: Builder, spec: Spec): Promise<Pick<Named, 'plan' | 'local'>> {
    const range = spec.python ?? ''
    const here = spec.conda.length > 0 ? undefined : await builder.localPython((version) => isInRange(version, range))
    builder.onProgress('Solving the environment.')
    const conda = here ? [] : await builder.solver.conda([...spec.conda, condaRange(range, spec.conda)], spec.channels)
    const python = pythonAmong(conda) ?? here?.version ?? ''
    const base = await builder.basePython({ conda, python })
    const request = { requirements: [...spec.pypi, 'ipykernel'], file: spec.file, workspace: this.#workspace }
    const { files, local } = await builder.solver.pypi(request, base, !here)
    await builder.download(files, true)
    return { plan: { platform, python, conda, conda_added: [], pypi: files, variables: spec.variables }, local }
  }

  #save<Saved extends { layers: string[] }>(builder: Builder, file: string, given: Saved): Saved {
    const saved = { ...given, layers: [...builder.held] }
    replaceFile(file, JSON.stringify(saved))
    for (const layer of saved.layers) builder.store.noteUser(layer, file)
    return saved
  }

  #exclusively<Result>(file: string, signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    makeFolder(this.#folder)
    return withLock(`${file}.lock`, work, signal)
  }

  #file(kind: 'named' | 'added', name: string): string {
    return join(this.#folder, `${kind}-${hash('sha256', name).slice(0, 20)}.json`)
  }
}

function read<Saved>(file: string): Saved | undefined {
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined
}

function nameIn(spec: string): string | undefined {
  return /^(?:.*::)?([\w.+-]+)/.exec(spec)?.[1]?.toLowerCase()
}
