import { hash } from 'node:crypto'
import { dirname } from 'node:path'
import {
  type Building,
  CondaRecord,
  canonicalName,
  Lock,
  minorOf,
  PythonPackage,
  packageNamedBy,
  pipInstall,
  RLock,
  withLeaves,
} from 'labhost/plugins/environments/contract'
import {
  type BootSettings,
  type Machine,
  type OwnCode,
  type RemoteProgram,
  withMachines,
} from 'labhost/plugins/kernel/contract'
import { type Installing, packageSources, withoutLogin } from 'labhost/plugins/sandbox/contract'
import { newId } from '#lib/ids'
import { some } from '#lib/wording'
import { HostError, type Notice, type Session, z } from '#sdk'
import { type KernelStart, Processor, Seeds } from './contract.ts'
import type { Context } from './needs.ts'
import { freshSeeds, kernelArgv, type PythonRuntime, type Runtime, withLoaded } from './runtime.ts'
import { bootCode, inspectionCode, installCode, pythonSource } from './sources.ts'

/** The answer of `remote_build.py`. */
const Built = z.object({
  executable: z.string(),
  version: Lock.shape.python,
  machine: z.string().regex(/^\w{1,20}$/),
  packages: z.array(z.object({ name: z.string(), version: z.string(), source: PythonPackage.shape.source })),
  conda: z.array(CondaRecord),
  conda_added: z.array(CondaRecord),
  left_out: z.array(z.string()),
})

const State = z.object({
  /** The folders of the lock's environment, and of what the project adds to it. */
  shared: z.string(),
  own: z.string(),
  chosen: z.string().nullable(),
  built: Built,
  /** As `Machine.packagesIn` gives them. */
  installed: z.array(z.string()),
  variables: Lock.shape.variables,
  seeds: Seeds,
  isSandboxed: z.boolean(),
  r: RLock.optional(),
  processor: Processor.optional(),
})
type State = z.output<typeof State>

type BuildRequest = Pick<State, 'shared' | 'own' | 'chosen'> & { lock?: Lock; add?: string[]; channels?: string[] }

/** The Python of a session on a target: the packages that it would have had here, installed there. */
export class RemoteRuntime implements Runtime {
  readonly version: string
  readonly introduction: Notice[]
  readonly notices: Notice[] = []
  readonly attachCode = installCode
  readonly inspectionCode = inspectionCode
  readonly program: RemoteProgram
  readonly #context: Context
  readonly #session: Session
  readonly #state: State
  readonly #here: () => Promise<PythonRuntime>

  constructor(context: Context, session: Session, memento: object, here: () => Promise<PythonRuntime>) {
    const state = State.parse(memento)
    const { executable, version, left_out } = state.built
    const overlay = `${state.own}/python`
    const lacking = `No index has these for that machine, so the kernel there lacks them: ${some(left_out, 20)}.`
    this.#context = context
    this.#session = session
    this.#state = state
    this.#here = here
    this.version = version
    this.introduction = [
      { kind: 'interpreter', message: `Python ${version} at ${executable}, on "${session.remote?.target}".` },
      ...(left_out.length > 0 ? [{ kind: 'packages_left_out', message: lacking }] : []),
    ]
    this.program = {
      executable,
      folders: [state.shared, `${state.own}/conda`, ...folderOf(state.chosen)],
      packageFolder: overlay,
      path: [`${overlay}/bin`, dirname(executable)],
      env: { VIRTUAL_ENV: overlay, PYTHONHASHSEED: state.seeds.hash_seed },
      onPackages: (installed) => Object.assign(state, { installed }),
    }
  }

  static async build(context: Context, building: Building, here: () => Promise<PythonRuntime>): Promise<RemoteRuntime> {
    const { session } = building.who
    const machine = await machineOf(context, session)
    const chosen = machine.chosenPython ?? null
    const lock = chosen ? undefined : (await here()).describe().lock
    const pins = lock && [
      minorOf(lock.python),
      [...lock.packages, ...lock.conda].map(({ name, version }) => [name, version]),
    ]
    const name = hash('sha256', JSON.stringify(chosen ?? pins)).slice(0, 12)
    const folders = {
      shared: `${machine.projectFolder}/environments/${name}`,
      own: `${machine.projectFolder}/packages/${name}`,
    }
    const state: State = {
      ...folders,
      chosen,
      built: await buildThere(context, building, { ...folders, chosen, lock }),
      installed: await machine.packagesIn(`${folders.own}/python`),
      variables: lock?.variables ?? {},
      seeds: freshSeeds(context),
      isSandboxed: (await machine.sandbox()).kind !== null,
    }
    return new RemoteRuntime(context, session, state, here)
  }

  get activation(): Runtime['activation'] {
    const { shared, own, built, variables } = this.#state
    const prefixes = [
      built.conda.length > 0 ? `${shared}/conda` : [],
      built.conda_added.length > 0 ? `${own}/conda` : [],
    ]
    return { prefixes: prefixes.flat(), variables }
  }

  argv(connectionFile: string): string[] {
    return kernelArgv(`${this.program.packageFolder}/bin/python`, connectionFile, this.#state.isSandboxed)
  }

  bootCode(given: BootSettings): OwnCode {
    const { needs, host, settings } = this.#context
    // R finds the user's libraries there by the login's own variables.
    const r = needs.r[0] && { ...needs.r[0].value.bootSettings(settings), user_libraries: {} }
    return bootCode({ ...given, activation: this.activation, seed: this.#state.seeds.seed, r }, host.plugins())
  }

  onBoot(facts: unknown): void {
    this.#state.processor = Processor.safeParse(facts).data
  }

  memento(): object {
    return this.#state
  }

  fingerprint(): string {
    const { installed, built, r } = this.#state
    return JSON.stringify([installed, built.conda_added.map(({ sha256 }) => sha256), r])
  }

  packages(): Record<string, string> {
    return Object.fromEntries(this.describe().lock.packages.map(({ name, version }) => [name, version]))
  }

  describe(): KernelStart {
    const { built, installed, variables, seeds, r, processor } = this.#state
    const added = installed.map((folder) => ({
      ...packageNamedBy(folder.replace(/\/$/, '')),
      source: folder.endsWith('/') ? 'local' : 'index',
    }))
    const all = [...built.packages.map((each) => ({ ...each, name: canonicalName(each.name) })), ...added].flatMap(
      (each) => PythonPackage.safeParse({ ...each, sha256: null, contents_sha256: null }).data ?? [],
    )
    const lock = {
      platform: `linux-${built.machine.replace('x86_', 'x').replace('aarch', 'arm')}`,
      python: built.version,
      packages: [...new Map(all.map((each) => [each.name, each])).values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
      conda: withLeaves(built.conda),
      conda_added: withLeaves(built.conda_added),
    }
    return { lock: { ...lock, variables, r }, ...seeds, processor }
  }

  noteR(loaded: RLock): void {
    this.#state.r = withLoaded(this.#state.r, loaded)
  }

  async install(who: Installing, packages: string[]): Promise<string> {
    const machine = await machineOf(this.#context, this.#session)
    const overlay = `${this.#state.own}/python`
    const argv = [`${overlay}/bin/python`, '-m', 'pip', ...pipInstall, '--', ...packages]
    const { ok, log } = await machine.install(who, { argv, readable: this.program.folders, writable: [overlay] })
    if (!ok) throw new HostError('failed', `pip could not install ${packages.join(', ')}:\n${log.slice(-2000)}`)
    this.#state.installed = await machine.packagesIn(overlay)
    return log.slice(-2000)
  }

  async installFromConda(building: Building, add: string[], channels: string[]): Promise<string[]> {
    const { shared, own, chosen, built } = this.#state
    const before = new Set(built.conda_added.map(({ sha256 }) => sha256))
    const { conda_added } = await buildThere(this.#context, building, { shared, own, chosen, add, channels })
    built.conda_added = conda_added
    return conda_added.flatMap(({ name, version, sha256 }) => (before.has(sha256) ? [] : `${name} ${version}`))
  }

  async compile(source: Uint8Array, filename: string, signal: AbortSignal): Promise<string | null> {
    return (await this.#here()).compile(source, filename, signal)
  }
}

function machineOf({ host }: Context, session: Session): Promise<Machine> {
  return withMachines(host, async (machines) => machines.machineOf(session))
}

function folderOf(python: string | null): string[] {
  return python ? [dirname(python)] : []
}

async function buildThere(
  context: Context,
  { who, onProgress }: Building,
  request: BuildRequest,
): Promise<State['built']> {
  const { shared, own, chosen, lock = null, add = [], channels = [] } = request
  const machine = await machineOf(context, who.session)
  const sources = JSON.parse(JSON.stringify(packageSources(context.settings, context.options)), (_, value) =>
    typeof value === 'string' ? withoutLogin(value) : value,
  )
  const file = `${own}/${newId('request')}.json`
  const given = { shared, own, python: chosen, lock, add, channels, sources, overlay: pythonSource('overlay.py') }
  const answer = await machine.exchange(file, JSON.stringify(given), async () => {
    const { ok, log } = await machine.install(who, {
      argv: [machine.python, '-Ic', pythonSource('remote_build.py'), file],
      readable: folderOf(chosen),
      writable: [shared, own],
      onOutput: (text) => text.match(/^Installing .*/gm)?.forEach((line) => void onProgress(line)),
    })
    const target = who.session.remote?.target
    if (!ok)
      throw new HostError('unavailable', `The environment could not be built on "${target}":\n${log.slice(-2000)}`)
  })
  return Built.parse(JSON.parse(answer))
}
