import { clip } from '#lib/wording'
import type { Caller, Outcome } from '../../sdk/call.ts'
import { HostError, toFailure } from '../../sdk/errors.ts'
import type { Engine } from '../engine.ts'
import { activity } from './activity.ts'
import { audit } from './audit.ts'
import { Flight, type Stage } from './call-state.ts'
import { deadline } from './deadline.ts'
import { guard } from './guard.ts'
import { handle } from './handle.ts'
import { permission } from './permission.ts'
import { resolve } from './resolve.ts'
import { screen } from './screen.ts'
import { tape, tapeRefusal } from './tape.ts'
import { validateInput } from './validate-input.ts'
import { validateOutput } from './validate-output.ts'
import { hostIsStopping } from './workload.ts'

/** Outermost first. Nothing can add to, reorder or skip these. */
const stages: readonly Stage[] = [
  audit,
  resolve,
  validateInput,
  guard,
  activity,
  permission,
  tape,
  deadline,
  screen,
  validateOutput,
]

const maxMessageChars = 4000

async function runFrom(index: number, flight: Flight): Promise<unknown> {
  const stage = stages[index]
  if (!stage) return handle(flight)
  let entered = false
  return stage(flight, () => {
    if (entered) throw new Error(`The stage "${stage.name}" tried to run the call twice.`)
    entered = true
    return runFrom(index + 1, flight)
  })
}

/** The one way into every method, from every surface. */
export class Dispatcher {
  readonly #runtime: Engine
  readonly #flights = new Map<Flight, Promise<Outcome>>()
  #closed = false

  constructor(runtime: Engine) {
    this.#runtime = runtime
  }

  /** Never rejects: a failure is an outcome. */
  dispatch(caller: Caller, method: string, input: unknown): Promise<Outcome> {
    if (this.#closed) return Promise.resolve({ error: toFailure(hostIsStopping(), 'unavailable') })
    const flight = new Flight(this.#runtime, caller, method, input === undefined ? {} : input)
    const outcome = this.#envelope(flight)
    this.#flights.set(flight, outcome)
    return outcome
  }

  /** Aborts a session's calls, and waits until each is audited. */
  endSession(sessionId: string): Promise<void> {
    const reason = new HostError('not_found', `Session ${sessionId} was deleted during the call.`)
    return this.#abort(reason, (flight) => flight.session.id === sessionId)
  }

  close(): Promise<void> {
    this.#closed = true
    return this.#abort(hostIsStopping(), () => true)
  }

  async #envelope(flight: Flight): Promise<Outcome> {
    const { signal } = flight.caller
    const cancel = (): void =>
      flight.abort(new HostError('failed', `${flight.methodName} was cancelled by its caller.`))
    if (signal?.aborted) cancel()
    signal?.addEventListener('abort', cancel)
    try {
      return { result: await runFrom(0, flight) }
    } catch (error) {
      await tapeRefusal(flight, error)
      const { code, message } = toFailure(error, 'internal')
      return { error: { code, message: clip(this.#runtime.secrets.mask(flight.session, message), maxMessageChars) } }
    } finally {
      signal?.removeEventListener('abort', cancel)
      this.#flights.delete(flight)
    }
  }

  async #abort(reason: HostError, isAffected: (flight: Flight) => boolean): Promise<void> {
    const affected = [...this.#flights].filter(([flight]) => isAffected(flight))
    for (const [flight] of affected) flight.abort(reason)
    await Promise.all(affected.map(([, outcome]) => outcome))
  }
}
