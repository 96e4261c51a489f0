import { HostError, messageOf, type PluginContext, type Session } from '#sdk'
import type { Need } from '../../sdk/refs.ts'
import type { Workload } from '../dispatch/workload.ts'
import type { Network } from '../egress/network.ts'
import type { Log } from '../log.ts'
import type { LoadedPlugin } from './declaration.ts'
import type { Registry, Slot } from './registry.ts'

type Shared = Pick<PluginContext, 'db' | 'host' | 'secrets' | 'settings'> & {
  network: Network
  log: Log
  workload: Workload
}
type Implemented = Record<string, unknown>

/** One spell of a plugin being active, from its first call until it is disposed. */
interface Activation {
  ready: Promise<Implemented>
  holders: number
  idleTimer: NodeJS.Timeout
  disposers: (() => unknown)[]
  sessionEnders: ((session: Session) => unknown)[]
  disposed: boolean
}

/** Activates plugins when they are first used, and disposes them when they fall idle. */
export class Lifecycle {
  readonly #registry: Registry
  readonly #shared: Shared
  readonly #active = new Map<LoadedPlugin, Activation>()
  readonly #disposals = new Map<LoadedPlugin, Promise<void>>()
  readonly #memory = new Map<string, Map<string, unknown>>()

  constructor(registry: Registry, shared: Shared) {
    this.#registry = registry
    this.#shared = shared
  }

  isActive(plugin: LoadedPlugin): boolean {
    return this.#active.has(plugin)
  }

  /** Runs `work` on a plugin's implementation. The plugin stays active until that ends. */
  async use<Result>({ plugin, key }: Slot, work: (implementation: unknown) => Result): Promise<Awaited<Result>> {
    const activation = this.#activation(plugin)
    const release = hold(activation)
    try {
      return await work((await activation.ready)[key])
    } finally {
      release()
    }
  }

  /** One that fails is tried again by its first call, which then reports the fault. */
  activateEager(): void {
    for (const plugin of this.#registry.plugins) {
      if (plugin.declaration.eager) this.#activation(plugin).ready.catch((error) => this.#shared.log(messageOf(error)))
    }
  }

  async endSession(session: Session): Promise<void> {
    for (const plugin of this.#registry.plugins.filter(({ declaration }) => declaration.cleansUp?.(session)))
      await this.#cleanUp(plugin, async () => void (await this.#activation(plugin).ready))
    for (const [plugin, { sessionEnders }] of this.#active) {
      for (const end of sessionEnders) await this.#cleanUp(plugin, () => end(session))
    }
    this.#memory.delete(session.id)
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#active.values()].map(({ ready }) => ready))
    for (const plugin of [...this.#active.keys()].reverse()) await this.#dispose(plugin)
    await Promise.all(this.#disposals.values())
  }

  #activation(plugin: LoadedPlugin): Activation {
    const existing = this.#active.get(plugin)
    if (existing) return existing
    const disposeIfIdle = (): void => void (activation.holders === 0 && this.#dispose(plugin))
    const activation: Activation = {
      // Waits for the last disposal, so that two activations never hold a resource at once.
      ready: Promise.resolve(this.#disposals.get(plugin)).then(() => this.#start(plugin, activation)),
      holders: 0,
      idleTimer: setTimeout(disposeIfIdle, this.#shared.settings.limits.idleSeconds * 1000).unref(),
      disposers: [],
      sessionEnders: [],
      disposed: false,
    }
    this.#active.set(plugin, activation)
    return activation
  }

  async #start(plugin: LoadedPlugin, activation: Activation): Promise<Implemented> {
    const { activateSeconds } = this.#shared.settings.limits
    let timer: NodeJS.Timeout | undefined
    const stuck = new Promise<never>((_, reject) => {
      timer = setTimeout(reject, activateSeconds * 1000, new Error(`it took over ${activateSeconds} s`))
    })
    try {
      const implemented = await Promise.race([this.#activate(plugin, activation), stuck])
      // Moves it after its providers, so that closing in reverse ends dependants first.
      this.#active.delete(plugin)
      this.#active.set(plugin, activation)
      return implemented
    } catch (error) {
      await this.#dispose(plugin)
      throw new HostError('unavailable', `Plugin "${plugin.id}" could not start: ${messageOf(error)}`)
    } finally {
      clearTimeout(timer)
    }
  }

  async #activate(plugin: LoadedPlugin, activation: Activation): Promise<Implemented> {
    const onDispose = (cleanUp: () => unknown): void => {
      // An activation that outlasted its deadline may still be acquiring things.
      if (activation.disposed) void this.#cleanUp(plugin, cleanUp)
      else activation.disposers.push(cleanUp)
    }
    const needs: Record<string, unknown> = {}
    for (const [key, need] of Object.entries(plugin.needs)) needs[key] = await this.#resolve(need, onDispose)

    const { network, log, workload, ...shared } = this.#shared
    const implemented: Implemented | undefined = await plugin.declaration.activate?.({
      ...shared,
      log: (message, level) => log(message, { level, plugin: plugin.id }),
      egress: network.egressFor({ plugin }),
      options: plugin.options,
      needs,
      onDispose,
      onSessionEnd: (cleanUp) => void activation.sessionEnders.push(cleanUp),
      keepAlive: () => hold(activation),
      beginWork() {
        const endings = [hold(activation), workload.begin()]
        return () => {
          for (const end of endings) end()
        }
      },
      sessionMemory: (key, create) => (session) => this.#remember(session, `${plugin.id}/${key}`, create),
    })
    checkImplementation(plugin, implemented ?? {})
    return implemented ?? {}
  }

  async #resolve(need: Need, onDispose: (cleanUp: () => void) => void): Promise<unknown> {
    if (need.kind === 'extension point') return this.#registry.contributionsTo(need.id)
    const slot = this.#registry.services.get(need.id)
    if (!slot) return null
    const provider = this.#activation(slot.plugin)
    onDispose(hold(provider))
    try {
      return (await provider.ready)[slot.key]
    } catch (error) {
      if (!need.optional) throw error
      this.#shared.log(`Going on without "${need.id}". ${messageOf(error)}`)
      return null
    }
  }

  #remember<State>(session: Session, key: string, create: () => State): State {
    const states = this.#memory.get(session.id) ?? new Map<string, unknown>()
    this.#memory.set(session.id, states)
    if (!states.has(key)) states.set(key, create())
    return states.get(key) as State
  }

  async #dispose(plugin: LoadedPlugin): Promise<void> {
    const activation = this.#active.get(plugin)
    if (!activation) return
    this.#active.delete(plugin)
    activation.disposed = true
    clearTimeout(activation.idleTimer)
    const disposal = (async () => {
      for (const dispose of activation.disposers.reverse()) await this.#cleanUp(plugin, dispose)
    })()
    this.#disposals.set(plugin, disposal)
    await disposal
  }

  async #cleanUp(plugin: LoadedPlugin, cleanUp: () => unknown): Promise<void> {
    try {
      await cleanUp()
    } catch (error) {
      this.#shared.log(`Plugin "${plugin.id}" failed to clean up: ${messageOf(error)}`, { level: 'error' })
    }
  }
}

function checkImplementation({ methods, provides }: LoadedPlugin, implemented: Implemented): void {
  const missing = Object.keys({ ...methods, ...provides }).find((key) => !implemented[key])
  if (missing) throw new Error(`its activate() returned nothing for "${missing}"`)
  for (const [key, { policy }] of Object.entries(methods)) {
    // A guard that is not declared would never run.
    if ((typeof implemented[key] === 'function') === !policy.guarded) continue
    throw new Error(`"${key}" must be { guard, handle } if its policy says guarded, and a function if not`)
  }
}

function hold(activation: Activation): () => void {
  let held = true
  activation.holders++
  return () => {
    if (!held) return
    held = false
    if (--activation.holders === 0 && !activation.disposed) activation.idleTimer.refresh()
  }
}
