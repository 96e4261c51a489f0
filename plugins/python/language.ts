import {
  type Building,
  buildEnvironment,
  builtPython,
  type Environment,
  type Lock,
  projectFileIn,
} from 'labhost/plugins/environments/contract'
import type { Language } from 'labhost/plugins/kernel/contract'
import { environmentBeyondCells, fileScopeOf } from 'labhost/plugins/sandbox/contract'
import { newId } from '#lib/ids'
import { getOrSet } from '#lib/maps'
import { realPath } from '#lib/paths'
import { HostError, type Notice, type Session } from '#sdk'
import { type Candidate, candidates, chosenEnvironment, locate, saveChoice } from './candidates.ts'
import type { PythonKernels } from './contract.ts'
import { examine, firstUsable, type Interpreter, type ProbeContext, type Search } from './interpreter.ts'
import type { Context } from './needs.ts'
import { RemoteRuntime } from './remote.ts'
import { PythonRuntime, type Runtime } from './runtime.ts'

type Found = Search & { interpreter: Interpreter }
type OnProgress = (line: string) => void
type Start = Parameters<PythonKernels['startWith']>[1]

/** The one place that decides which Python runs, for kernels and installs alike. */
export class Python implements Language, Pick<PythonKernels, 'available' | 'startWith'> {
  readonly interruptMode = 'message'
  readonly showsOldError = /^%tb\b/m
  readonly prefixes = { r: '%%_r\n' }
  /** What kernels now wait for, whichever session or process began it. */
  building: string | undefined
  readonly #context: Context
  /** By the list of candidates, so a new choice or a new `.venv` is noticed. */
  readonly #found = new Map<string, Promise<Search>>()
  readonly #preparing = new Set<Promise<unknown>>()
  readonly #closing = new AbortController()
  readonly #startOf: (session: Session) => Start

  constructor(context: Context) {
    this.#context = context
    this.#startOf = context.sessionMemory('start', () => ({}))
  }

  async runtime(session: Session, onProgress: OnProgress, memento?: object): Promise<Runtime> {
    if (!session.remote) return this.#here(session, onProgress)
    const workspace = realPath(this.#context.settings.workspace ?? session.workspace)
    const here = (): Promise<PythonRuntime> => this.#here({ ...session, workspace, remote: undefined }, onProgress)
    return memento
      ? new RemoteRuntime(this.#context, session, memento, here)
      : RemoteRuntime.build(this.#context, this.#atStart(session, onProgress), here)
  }

  async available(session: Session): Promise<Lock | undefined> {
    const { options, settings } = this.#context
    const { interpreter } = await this.#search(session, candidates(session.workspace, options, settings.env))
    if (!interpreter && !builtPython({ cacheDir: settings.cacheDir, packages: options.packages })) return undefined
    return (await this.#here(session, () => {})).describe().lock
  }

  startWith(session: Session, { environment, seeds }: Start): void {
    Object.assign(this.#startOf(session), { environment, seeds })
  }

  async choose(building: Building, { python, env }: { python?: string; env?: string }): Promise<Interpreter> {
    const { options, settings, needs } = this.#context
    const { session } = building.who
    if (session.remote)
      throw new HostError(
        'conflict',
        'A session on a target follows the choice on this machine. Make it in a session here.',
      )
    if (options.python || options.environment) {
      const how = options.environment ? '--env' : 'LABHOST_KERNEL_PYTHON or options.kernel.python'
      throw new HostError(
        'conflict',
        `The operator has fixed the interpreter with ${how}, so a choice would have no effect.`,
      )
    }
    const path = env
      ? (await needs.environments.open(building, env)).python
      : locate(python ?? '', session.workspace, settings.env)
    const interpreter = await examine({ path, source: 'kernel.choose', isChoice: true }, this.#probeContext(session))
    saveChoice(session.workspace, env ? { env } : { python: path })
    return interpreter
  }

  async close(): Promise<void> {
    this.#closing.abort(new HostError('unavailable', 'The host is stopping.'))
    await Promise.allSettled(this.#preparing)
  }

  #here(session: Session, onProgress: OnProgress): Promise<PythonRuntime> {
    const prepared = this.#prepare(this.#atStart(session, onProgress)).finally(() => this.#preparing.delete(prepared))
    this.#preparing.add(prepared)
    return prepared
  }

  async #prepare(building: Building): Promise<PythonRuntime> {
    const { session } = building.who
    const chosen = await this.#environment(building)
    const { interpreter, passedOver } = await this.#interpreter(building, chosen)
    const notices = [...passedOver, ...(chosen ? [] : unusedFileIn(session.workspace, interpreter))]
    const given = { ...this.#startOf(session), environment: chosen?.environment }
    return new PythonRuntime(this.#context, session, interpreter, notices, given).prepare(building)
  }

  async #environment(building: Building): Promise<{ environment: Environment; source: string } | undefined> {
    const { options, needs } = this.#context
    const { session } = building.who
    const { environment: given } = this.#startOf(session)
    if (given) return { environment: given, source: 'the recorded lock' }
    const chosen = chosenEnvironment(session.workspace, options)
    if (!chosen) return undefined
    const source = `the environment ${Object.values(chosen)}`
    const { environments } = needs
    const opening =
      'name' in chosen ? environments.open(building, chosen.name) : environments.openFile(building, chosen.file)
    return { environment: await this.#whileBuilding(source, opening), source }
  }

  async #interpreter(
    building: Building,
    chosen: { environment: Environment; source: string } | undefined,
  ): Promise<Found> {
    const { options, settings } = this.#context
    const { session } = building.who
    // An environment's packages are strangers' code, so it is believed no more than a cell's own choice.
    const possible = chosen
      ? [{ path: chosen.environment.python, source: chosen.source, required: true, isChoice: true }]
      : candidates(session.workspace, options, settings.env)
    const { interpreter, passedOver } = await this.#search(session, possible)
    if (interpreter) return { interpreter, passedOver }
    const own = { path: await this.#ownEnvironment(building), source: "labhost's own environment", required: true }
    return { ...((await this.#search(session, [own])) as Found), passedOver }
  }

  #search(session: Session, possible: Candidate[]): Promise<Search> {
    const key = JSON.stringify(possible)
    const found = getOrSet(this.#found, key, () => firstUsable(possible, this.#probeContext(session)))
    found.catch(() => this.#found.delete(key))
    return found
  }

  async #ownEnvironment({ who, onProgress }: Building): Promise<string> {
    const { settings, options } = this.#context
    const request = { cacheDir: settings.cacheDir, packages: options.packages }
    const env = environmentBeyondCells(settings, who.session.workspace)
    const what = `a Python environment with ${request.packages.join(', ')}`
    return (
      builtPython(request) ??
      this.#whileBuilding(what, buildEnvironment({ ...request, env, signal: who.signal, onProgress }))
    )
  }

  #whileBuilding<Result>(what: string, work: Promise<Result>): Promise<Result> {
    this.building = what
    return work.finally(() => {
      this.building = undefined
    })
  }

  /** A kernel's start is no call's work, and others may share it, so only the host's end stops it. */
  #atStart(session: Session, onProgress: OnProgress): Building {
    const caller = { session, frameId: session.id, surface: 'kernel' }
    const frame = this.#context.host.frame(caller)
    const notice = (_: string, message: string): void => onProgress(message)
    return {
      who: { session, frame, caller, actionId: newId('start'), notice, signal: this.#closing.signal },
      onProgress,
    }
  }

  #probeContext(session: Session): ProbeContext {
    const { needs, settings, host } = this.#context
    return { sandbox: needs.sandbox, settings, scope: fileScopeOf(host, session) }
  }
}

/** An interpreter that the user set up for the project is taken to follow its file. */
function unusedFileIn(workspace: string, { source }: Interpreter): Notice[] {
  const file = ['PATH', "labhost's own environment"].includes(source) && projectFileIn(workspace)
  const remedy = `give labhost --env ${file}, or call host.envs.create("project") and host.kernel.choose(env="project")`
  return file
    ? [{ kind: 'project_environment', message: `This Python was not built from ${file}. To use that, ${remedy}.` }]
    : []
}
