import type { Language } from 'labhost/plugins/kernel/contract'
import { environmentBeyondCells, fileScopeOf } from 'labhost/plugins/sandbox/contract'
import { HostError, type Session } from '#sdk'
import { buildEnvironment, builtPython } from './build.ts'
import { type Candidate, candidates, locate, saveChoice } from './candidates.ts'
import { examine, firstUsable, type Interpreter, type ProbeContext, type Search } from './interpreter.ts'
import type { Context } from './needs.ts'
import { PythonRuntime } from './runtime.ts'

type Found = Search & { interpreter: Interpreter }
type OnProgress = (line: string) => void

/** The one place that decides which Python runs, for kernels and installs alike. */
export class Python implements Language {
  readonly interruptMode = 'message'
  readonly showsOldError = /^%tb\b/m
  /** What kernels now wait for, whichever session or process began it. */
  building: string | undefined
  readonly #context: Context
  /** By the list of candidates, so a new choice or a new `.venv` is noticed. */
  readonly #found = new Map<string, Promise<Found>>()
  readonly #preparing = new Set<Promise<unknown>>()
  readonly #closing = new AbortController()

  constructor(context: Context) {
    this.#context = context
  }

  runtime(session: Session, onProgress: OnProgress): Promise<PythonRuntime> {
    const prepared = this.#prepare(session, onProgress).finally(() => this.#preparing.delete(prepared))
    this.#preparing.add(prepared)
    return prepared
  }

  async choose(session: Session, python: string): Promise<Interpreter> {
    const { options, settings } = this.#context
    if (options.python) {
      throw new HostError(
        'conflict',
        'The operator has fixed the interpreter with LABHOST_KERNEL_PYTHON or options.kernel.python, so a choice would have no effect.',
      )
    }
    const path = locate(python, session.workspace, settings.env)
    const interpreter = await examine({ path, source: 'kernel.choose', isChoice: true }, this.#probeContext(session))
    saveChoice(session.workspace, path)
    return interpreter
  }

  async close(): Promise<void> {
    this.#closing.abort(new HostError('unavailable', 'The host is stopping.'))
    await Promise.allSettled(this.#preparing)
  }

  async #prepare(session: Session, onProgress: OnProgress): Promise<PythonRuntime> {
    const { options, settings } = this.#context
    const possible = candidates(session.workspace, options, settings.env)
    const key = JSON.stringify(possible)
    const found = this.#found.get(key) ?? this.#find(session, possible, onProgress)
    this.#found.set(key, found)
    found.catch(() => this.#found.delete(key))
    const { interpreter, passedOver } = await found
    return new PythonRuntime(this.#context, session, interpreter, passedOver).prepare(this.#closing.signal)
  }

  async #find(session: Session, possible: Candidate[], onProgress: OnProgress): Promise<Found> {
    const context = this.#probeContext(session)
    const { interpreter, passedOver } = await firstUsable(possible, context)
    if (interpreter) return { interpreter, passedOver }
    const path = await this.#ownEnvironment(session, onProgress)
    return { interpreter: await examine({ path, source: "labhost's own environment" }, context), passedOver }
  }

  async #ownEnvironment({ workspace }: Session, onProgress: OnProgress): Promise<string> {
    const { settings, options } = this.#context
    const request = { cacheDir: settings.cacheDir, packages: options.packages }
    const built = builtPython(request)
    if (built) return built
    this.building = `a Python environment with ${request.packages.join(', ')}`
    const env = environmentBeyondCells(settings, workspace)
    return buildEnvironment({ ...request, env, signal: this.#closing.signal, onProgress }).finally(() => {
      this.building = undefined
    })
  }

  #probeContext(session: Session): ProbeContext {
    const { needs, settings, host } = this.#context
    return { sandbox: needs.sandbox, settings, scope: fileScopeOf(host, session) }
  }
}
