import type { DeniedTargets } from 'labhost/plugins/files/contract'
import {
  type HostAccess,
  HostError,
  type Mount,
  type Notice,
  type PluginContext,
  type Session,
  type Settings,
} from '#sdk'
import type { Options } from '../kernel/options.ts'
import { missingSandbox } from '../sandbox/detect.ts'
import type { Launcher } from '../sandbox/launcher.ts'
import { kernelEnvironment } from '../sandbox/process/environment.ts'
import { environmentBeyondCells } from '../sandbox/views.ts'
import { type BuildRequest, buildEnvironment, builtPython } from './build.ts'
import { candidates, locate, saveChoice } from './candidates.ts'
import { examine, firstUsable, type Interpreter, type Surroundings } from './interpreter.ts'
import { ProjectPython } from './project.ts'

interface Resolved {
  interpreter: Interpreter
  passedOver: Notice[]
}

/** The one place that decides which Python runs, for kernels and installs alike. */
export class PythonRuntimes {
  readonly launcher: Launcher
  /** What kernels now wait for, whichever session or process began it. */
  building: string | null = null
  readonly #options: Options
  readonly #settings: Settings
  readonly #host: HostAccess
  readonly #resolved = new Map<string, Promise<Resolved>>()
  readonly #closing = new AbortController()

  constructor({ options, settings, host }: PluginContext<Options>, launcher: Launcher) {
    this.#host = host
    this.launcher = launcher
    this.#options = options
    this.#settings = settings
  }

  async forSession(session: Session, onProgress: (line: string) => void): Promise<ProjectPython> {
    const around = this.#around(session)
    const { interpreter, passedOver } = await this.#resolve(around, onProgress)
    const { executable, version, source } = interpreter
    const sandbox = await this.launcher.status()
    const warning = !sandbox.kind && sandbox.mode !== 'off' && missingSandbox(sandbox, true)
    const notices = [
      ...passedOver,
      { kind: 'interpreter', message: `Python ${version} at ${executable} (from ${source}).` },
      ...(warning ? [{ kind: 'no_sandbox', message: warning }] : []),
    ]
    const python = new ProjectPython(session, interpreter, notices, around)
    await python.prepare(this.#closing.signal)
    return python
  }

  async choose(session: Session, python: string): Promise<Interpreter> {
    if (this.#options.python) {
      throw new HostError(
        'conflict',
        'The operator has fixed the interpreter with LABHOST_KERNEL_PYTHON or options.kernel.python, so a choice would have no effect.',
      )
    }
    const path = locate(python, session.workspace, this.#settings.env)
    const interpreter = await examine({ path, source: 'kernel.choose', isChoice: true }, this.#around(session))
    saveChoice(session.workspace, path)
    return interpreter
  }

  async close(): Promise<void> {
    this.#closing.abort(new HostError('unavailable', 'The host is stopping.'))
    await Promise.allSettled(this.#resolved.values())
    await this.launcher.close()
  }

  #around(session: Session): Surroundings {
    const settings = this.#settings
    // A cell's own `open()` stands for these two methods.
    const denied = (): DeniedTargets => ({
      read: this.#host.deniedTargets(session, 'read_file'),
      write: this.#host.deniedTargets(session, 'write_file'),
    })
    const env = kernelEnvironment(settings.env, this.#options)
    const mounts = (): readonly Mount[] => this.#host.mounts(session)
    return { launcher: this.launcher, settings, workspace: session.workspace, mounts, denied, env }
  }

  async #build(request: BuildRequest): Promise<string> {
    this.building = `a Python environment with ${request.packages.join(', ')}`
    return buildEnvironment(request).finally(() => {
      this.building = null
    })
  }

  /** Remembered by the list of candidates, so a new choice or a new `.venv` is noticed. */
  #resolve(around: Surroundings, onProgress: (line: string) => void): Promise<Resolved> {
    const { settings, workspace } = around
    const possible = candidates(workspace, this.#options, settings.env)
    const key = JSON.stringify(possible)
    const search = async (): Promise<Resolved> => {
      const { interpreter, passedOver } = await firstUsable(possible, around)
      if (interpreter) return { interpreter, passedOver }
      const env = environmentBeyondCells(settings, workspace)
      const request = {
        cacheDir: settings.cacheDir,
        packages: this.#options.packages,
        env,
        signal: this.#closing.signal,
        onProgress,
      }
      const path = builtPython(request) ?? (await this.#build(request))
      return { interpreter: await examine({ path, source: "labhost's own environment" }, around), passedOver }
    }
    const resolved = this.#resolved.get(key) ?? search()
    this.#resolved.set(key, resolved)
    resolved.catch(() => this.#resolved.delete(key))
    return resolved
  }
}
