import { type Environment, type Lock, type Plan, platform, RLock } from 'labhost/plugins/environments/contract'
import type { KernelStart } from 'labhost/plugins/python/contract'
import { clip, some } from '#lib/wording'
import type { Call } from '#sdk'
import type { Manifest } from '../format.ts'
import type { RecordedCell } from './crate.ts'
import { altered, describeLack, differences, isLanguage } from './packages.ts'
import type { Needs, ReplayPlan } from './plan.ts'
import { processorChanges } from './processor.ts'
import type { Difference } from './report.ts'

/** Starts a replay's kernels as the recorded ones were, as far as this machine allows. */
export class Kernels {
  readonly missing = new Set<string>()
  /** The cells that ran a program which is not here. */
  readonly withoutProgram = new Set<string>()
  readonly packages = new Map<string, Difference>()
  /** How the processor and its settings differ from the recorded ones. */
  readonly processor = new Set<string>()
  readonly #plan: ReplayPlan
  readonly #needs: Needs
  readonly #call: Call
  /** For each lock. Undefined where the reviewer's own Python is used. */
  readonly #environments: (Environment | undefined)[] = []
  #generation?: number

  constructor(plan: ReplayPlan, needs: Needs, call: Call) {
    this.#plan = plan
    this.#needs = needs
    this.#call = call
  }

  get lacksPackages(): boolean {
    return [...this.packages.values()].some((each) => !isLanguage(each))
  }

  /** Says what is missing, and builds it if it may. */
  async prepare(mayOffer: boolean): Promise<void> {
    const { locks, packed } = this.#plan.crate.manifest
    for (const [index, lock] of locks.entries()) {
      const plan = packed[index]?.platform === platform ? packed[index] : undefined
      this.#environments.push(await this.#environmentFor(lock, plan, mayOffer))
    }
  }

  async beforeCell({ generation, statements = [] }: RecordedCell): Promise<void> {
    const { kernels } = this.#needs
    const next = generation ?? this.#generation ?? 0
    if (next !== this.#generation) await this.#start(next)
    const draws = this.#plan.folders.toReplayed(statements.flatMap(({ code, draw }) => (draw ? { code, ...draw } : [])))
    if (draws.length > 0) await kernels.inspect(this.#call, { topic: 'repeat', arguments: { draws } })
  }

  async #environmentFor(lock: Lock, plan: Plan | undefined, mayOffer: boolean): Promise<Environment | undefined> {
    const { environments, pythonKernels } = this.#needs
    const built = async (): Promise<Environment | undefined> => {
      const how = { mayBuild: false, packed: plan && { plan, open: () => [] } }
      const found = await environments.rebuild({ who: this.#call, onProgress() {} }, lock, how)
      for (const gap of found?.gaps ?? []) this.#plan.playback.notes.add(gap)
      return found?.environment
    }
    const earlier = await built()
    const here = earlier ? undefined : await pythonKernels.available(this.#call.session)
    const lack = earlier ? undefined : describeLack(lock, here && (await this.#withR(here, lock)))
    if (!lack) return earlier
    this.#plan.onMissing?.(lack)
    if (mayOffer && (await this.#plan.install(lock, plan))) return built()
    this.missing.add(`${lack} Add --install to build the recorded environment.`)
    return undefined
  }

  async #start(generation: number): Promise<void> {
    const { kernels, pythonKernels } = this.#needs
    const { manifest } = this.#plan.crate
    const kernel = manifest.kernels.findLast((each) => each.generation <= generation) ?? manifest.kernels[0]
    const seeds = (kernel?.generation === generation && kernel.seeds) || undefined
    pythonKernels.startWith(this.#call.session, { environment: kernel && this.#environments[kernel.lock], seeds })
    await this.#call.invoke('kernel.restart')
    this.#generation = generation

    const [recorded, here] = [
      kernel && manifest.locks[kernel.lock],
      kernels.runtime(this.#call)?.describe?.() as KernelStart | undefined,
    ]
    if (recorded && here) this.#compare(recorded, await this.#withR(here.lock, recorded))
    if (kernel?.processor && here?.processor)
      for (const change of processorChanges(kernel.processor, here.processor)) this.processor.add(change)
    await this.#findPrograms(manifest, generation)
  }

  /** Only R itself knows which packages it would load. */
  async #withR(here: Lock, { r }: Lock): Promise<Lock> {
    if (!r) return here
    const question = { topic: 'r_packages', arguments: { names: r.packages.map(({ name }) => name) } }
    return { ...here, r: RLock.safeParse(await this.#needs.kernels.inspect(this.#call, question)).data }
  }

  #compare(recorded: Lock, here: Lock): void {
    for (const each of differences(recorded, here)) this.packages.set(each.name, each)
    const names = altered(recorded, here)
    if (names.length > 0)
      this.#plan.playback.notes.add(`These have the recorded version, and other files: ${some(names)}.`)
  }

  async #findPrograms({ programs }: Manifest, generation: number): Promise<void> {
    const cells = new Set(this.#plan.crate.cells.flatMap((cell) => (cell.generation === generation ? cell.id : [])))
    const wanted = programs.filter(({ cell_id }) => cells.has(cell_id))
    if (wanted.length === 0) return
    const question = { topic: 'programs', arguments: { names: wanted.map(({ name }) => name) } }
    const found = await this.#needs.kernels.inspect(this.#call, question)
    for (const { name, sha256, cell_id } of wanted.filter(({ name }) => !Object.hasOwn(found, name))) {
      const lack = `The program ${clip(name, 200)} (SHA-256 ${sha256}).`
      this.#plan.onMissing?.(lack)
      this.missing.add(lack)
      this.withoutProgram.add(cell_id)
    }
    const others = wanted.flatMap(({ name, sha256 }) =>
      typeof found[name] === 'string' && found[name] !== sha256 ? name : [],
    )
    if (others.length > 0)
      this.#plan.playback.notes.add(`These programs are other builds than the recorded ones: ${some(others)}.`)
  }
}
