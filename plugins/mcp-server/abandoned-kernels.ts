import { isFinished, type Kernels, kernels } from 'labhost/plugins/kernel/contract'
import { messageOf, type PluginContext, type RouteHost } from '#sdk'

/** A client may only have lost its connection, so the latest to leave keep their variables. */
const maxKept = 3

/** The kernels of the default sessions that one token's clients have left. Each new client would add one for ever. */
export class AbandonedKernels {
  readonly #context: Pick<PluginContext, 'host' | 'log'>
  readonly #host: RouteHost
  /** Oldest first. */
  readonly #sessionIds = new Set<string>()

  constructor(context: Pick<PluginContext, 'host' | 'log'>, host: RouteHost) {
    this.#context = context
    this.#host = host
  }

  add(sessionId: string): void {
    if (this.#host.stopping.aborted) return
    const { host, log } = this.#context
    this.#sessionIds.delete(sessionId)
    this.#sessionIds.add(sessionId)
    // Not among the plugin's needs, which would keep the kernels' plugin from ever falling idle.
    host
      .withService(kernels, (service) => this.#stopOldest(service))
      .catch((error) => log(`Could not stop the kernel of an MCP client that has left: ${messageOf(error)}`))
  }

  async #stopOldest(service: Kernels): Promise<void> {
    for (const id of this.#sessionIds) {
      if (this.#host.hasClient(id) || service.generation(id, id) === undefined) this.#sessionIds.delete(id)
    }
    const idle = [...this.#sessionIds]
      .slice(0, -maxKept)
      .filter((id) => service.outline(id).every(({ status }) => isFinished(status)))
    await Promise.all(idle.map((id) => service.close(this.#host.session(id), id, 'its client had left')))
  }
}
