import type { Engine } from '../../core/engine.ts'
import { localOperator } from '../../core/identity/team.ts'
import { isFinished, type Kernels, kernels } from '../../plugins/kernel/contract.ts'
import { messageOf } from '../../sdk/errors.ts'

/** A client may only have lost its connection, so the latest to leave keep their variables. */
const maxKept = 3

/** The kernels of the default sessions that one token's clients have left. Each new client would add one for ever. */
export class LeftKernels {
  readonly #engine: Engine
  /** Oldest first. */
  readonly #sessionIds = new Set<string>()

  constructor(engine: Engine) {
    this.#engine = engine
  }

  add(sessionId: string): void {
    const { registry, lifecycle, log, stopping } = this.#engine
    const provider = registry.services.get(kernels.id)
    if (!provider || stopping.aborted) return
    this.#sessionIds.delete(sessionId)
    this.#sessionIds.add(sessionId)
    lifecycle
      .use(provider, (service) => this.#stopOldest(service as Kernels))
      .catch((error) => log(`Could not stop the kernel of an MCP client that has left: ${messageOf(error)}`))
  }

  async #stopOldest(service: Kernels): Promise<void> {
    const { sessions } = this.#engine
    for (const id of this.#sessionIds) {
      if (sessions.hasClient(id) || service.generation(id, id) === undefined) this.#sessionIds.delete(id)
    }
    const idle = [...this.#sessionIds]
      .slice(0, -maxKept)
      .filter((id) => service.outline(id).every(({ status }) => isFinished(status)))
    await Promise.all(idle.map((id) => service.close(sessions.find(localOperator, id), id, 'its client had left')))
  }
}
