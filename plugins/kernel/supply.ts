import type { PluginContext, Session } from '#sdk'
import type { ProjectPython } from '../python/project.ts'
import { PythonRuntimes } from '../python/runtimes.ts'
import { Launcher } from '../sandbox/launcher.ts'
import { Gateway } from '../sandbox/network/gateway.ts'
import { Kernel } from './kernel.ts'
import type { Options } from './options.ts'
import { Spares } from './spares.ts'

/** Where frames get their kernels: a spare if one is waiting, and else a new one. */
export class KernelSupply {
  readonly runtimes: PythonRuntimes
  readonly #context: PluginContext<Options>
  readonly #spares: Spares

  constructor(context: PluginContext<Options>) {
    const { options, settings, host, log } = context
    const limit = settings.serving ? options.spares : 0
    this.#context = context
    this.runtimes = new PythonRuntimes(context, new Launcher(settings, options))
    this.#spares = new Spares({
      limit,
      log,
      reserve: (project) => host.reserveSession(project),
      runtime: (session) => this.runtimes.forSession(session, log),
      fingerprint: (session, runtime) => runtime.fingerprint(host.frame({ session, frameId: session.id })),
      launch: (session, runtime, signal) => this.#launch(session, session.id, runtime, signal),
    })
    // Together, since a spare may be waiting for an environment to be built.
    context.onDispose(async () => void (await Promise.all([this.#spares.close(), this.runtimes.close()])))
    context.onSessionEnd(({ id }) => this.#spares.discard(id))
    if (limit > 0) context.keepAlive()
    // A member's kernel has their own packages, so it has to wait until one of them has come.
    if (!settings.team) void this.#spares.refill()
  }

  async kernelFor(session: Session, frameId: string, runtime: ProjectPython, signal: AbortSignal): Promise<Kernel> {
    const spare = frameId === session.id ? await this.#spares.take(session, runtime) : undefined
    const kernel = spare ?? (await this.#launch(session, frameId, runtime, signal))
    void this.#spares.refill(session)
    return kernel
  }

  #launch(session: Session, frameId: string, runtime: ProjectPython, signal: AbortSignal): Promise<Kernel> {
    const { options, settings, host } = this.#context
    return Kernel.launch({
      frame: host.frame({ session, frameId }),
      runtime,
      gateway: new Gateway(this.#context, { session, frameId }),
      options,
      signal,
      limits: settings.limits,
      boot: { workspace: session.workspace, methods: host.methods({ session, frameId, surface: 'cell' }) },
      extensions: host.pythonModules(),
    })
  }
}
