import { Cell } from 'labhost/plugins/kernel/contract'
import { waitAtMost } from '#lib/abort'
import type { Call } from '#sdk'
import type { Agent } from './agent/agent.ts'
import type { Context } from './needs.ts'
import type { Supervisor } from './supervisor.ts'

const approvalPollMs = 200

/** What passes between a caller and the agents that it waits for: approvals go up, and interrupts go down. */
export class Waiting {
  readonly #context: Context
  readonly #supervisor: Supervisor
  /** The agents that each running cell has started or waited for. */
  readonly #byCell = new Map<string, Set<Agent>>()

  constructor(context: Context, supervisor: Supervisor) {
    this.#context = context
    this.#supervisor = supervisor
  }

  /** Waits for the agents to end, and stops them if the call is cancelled. */
  async own(agents: Agent[], call: Call): Promise<void> {
    await this.watch(agents, call)
    if (call.signal.aborted) await this.#supervisor.stop(agents, 'The call that waited for it was cancelled.')
  }

  /** Waits until the agents end, the call is cancelled or the time is up. */
  async watch(agents: Agent[], call: Call, seconds?: number): Promise<void> {
    const stopRelaying = this.#relayApprovals(agents, call)
    await waitAtMost(this.#supervisor.ended(agents), seconds, call.signal)
    stopRelaying()
  }

  /** If the call comes from a cell, the agents stop when that cell is interrupted, times out or loses its kernel. */
  tieToCell(agents: Agent[], { caller }: Call): void {
    const { session, frameId, principal, actionId: cell_id, generation } = caller
    if (agents.length === 0 || generation === undefined || cell_id === undefined) return
    const tied = this.#byCell.get(cell_id) ?? new Set()
    for (const agent of agents) tied.add(agent)
    if (this.#byCell.has(cell_id)) return

    this.#byCell.set(cell_id, tied)
    const onlooker = { session, frameId, principal, surface: 'agent', asHost: true }
    void this.#context.host.dispatch(onlooker, 'kernel.result', { cell_id }).then((outcome) => {
      this.#byCell.delete(cell_id)
      const status = 'result' in outcome && Cell.parse(outcome.result).status
      if (status && status !== 'ok' && status !== 'error')
        return this.#supervisor.stop([...tied], `Its parent's cell ended with the status "${status}".`)
    })
  }

  /** While a descendant waits for a person, so does the caller, whose own deadline then stands still. */
  #relayApprovals(agents: Agent[], { session, caller: { onWait } }: Call): () => void {
    if (!onWait) return () => {}
    const resumers = new Map<string, () => void>()
    const waitFor = (ids: string[]): void => {
      for (const id of ids) if (!resumers.has(id)) resumers.set(id, onWait(id))
      for (const [id, resume] of resumers) if (!ids.includes(id) && resumers.delete(id)) resume()
    }
    const poll = setInterval(() => {
      const pending = this.#context.host.pendingApprovals(session)
      const family = pending.length > 0 ? this.#supervisor.withDescendants(agents) : []
      const actions = family.flatMap(({ frame, cellId }) => [frame.id, cellId])
      waitFor(pending.filter(({ action_id }) => actions.includes(action_id)).map(({ id }) => id))
    }, approvalPollMs)
    return () => {
      clearInterval(poll)
      waitFor([])
    }
  }
}
