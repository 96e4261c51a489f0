import { clip } from '#lib/wording'
import type { Caller } from '../../sdk/call.ts'
import type { Outcome } from '../../sdk/errors.ts'
import { HostError, toFailure } from '../../sdk/errors.ts'
import type { Lifecycle } from '../plugins/lifecycle.ts'
import type { Registry } from '../plugins/registry.ts'
import type { WaitingNotices } from '../sessions/notices.ts'
import { activity } from './activity.ts'
import { type AuditParts, audit } from './audit.ts'
import { CallState, type Stage } from './call-state.ts'
import { deadline } from './deadline.ts'
import { guard } from './guard.ts'
import { handle } from './handle.ts'
import { type CallParts, HandlerCall } from './handler-call.ts'
import { permission } from './permission.ts'
import { resolve } from './resolve.ts'
import { screen } from './screen.ts'
import { tape, tapeRefusal } from './tape.ts'
import { validateInput, validateOutput } from './validate.ts'
import { hostIsStopping, type Workload } from './workload.ts'

interface Parts extends AuditParts, CallParts {
  registry: Registry
  lifecycle: Lifecycle
  workload: Workload
  notices: WaitingNotices
}

const maxMessageChars = 4000

/** The one way into every method, from every surface. */
export class Dispatcher {
  readonly #parts: Parts
  readonly #stages: readonly Stage[]
  readonly #running = new Map<CallState, Promise<Outcome>>()

  constructor(parts: Parts) {
    this.#parts = parts
    // Outermost first. Nothing can add to, reorder or skip these.
    this.#stages = [
      audit(parts),
      resolve(parts),
      validateInput(parts),
      guard(parts),
      activity,
      permission(parts),
      tape(parts),
      deadline(parts),
      screen(parts),
      validateOutput,
    ]
  }

  /** Never rejects: a failure is an outcome. */
  async dispatch(caller: Caller, method: string, input: unknown = {}): Promise<Outcome> {
    const { registry, workload, notices, stopping } = this.#parts
    const entry = registry.methods.get(method)
    const outcome = await workload.run(caller, entry?.method, async () => {
      if (stopping.aborted) return { error: toFailure(hostIsStopping(), 'unavailable') }
      const state = new CallState({ caller, method, input, entry }, (made) => new HandlerCall(made, this.#parts))
      const running = this.#envelope(state)
      this.#running.set(state, running)
      return await running
    })
    // A cell hears them as it begins and ends, which spares each of its calls a look at the store.
    if ('result' in outcome && caller.generation === undefined && !stopping.aborted) notices.deliver(caller)
    return outcome
  }

  /** Aborts a session's calls, or with no session all of them, and waits until each is audited. */
  async abort(reason: HostError, sessionId?: string): Promise<void> {
    const affected = [...this.#running].filter(([{ call }]) => !sessionId || call.session.id === sessionId)
    for (const [state] of affected) state.abort(reason)
    await Promise.all(affected.map(([, outcome]) => outcome))
  }

  async #envelope(state: CallState): Promise<Outcome> {
    const { signal, session } = state.request.caller
    const cancel = (): void =>
      state.abort(new HostError('failed', `${state.request.method} was cancelled by its caller.`))
    if (signal?.aborted) cancel()
    signal?.addEventListener('abort', cancel)
    try {
      return { result: await this.#runFrom(0, state) }
    } catch (error) {
      await tapeRefusal(this.#parts, state, error)
      const { code, message } = toFailure(error, 'internal')
      return { error: { code, message: clip(this.#parts.secrets.mask(session, message), maxMessageChars) } }
    } finally {
      signal?.removeEventListener('abort', cancel)
      this.#running.delete(state)
    }
  }

  /** Not `async`, which would cost each stage of each call a further turn. */
  #runFrom(index: number, state: CallState): Promise<unknown> {
    const stage = this.#stages[index]
    if (!stage) return handle(this.#parts.lifecycle, state)
    let entered = false
    try {
      return stage(state, () => {
        if (entered) throw new Error(`Stage ${index} tried to run the call twice.`)
        entered = true
        return this.#runFrom(index + 1, state)
      })
    } catch (error) {
      return Promise.reject(error)
    }
  }
}
