import { setTimeout as sleep } from 'node:timers/promises'
import { type Caller, type ErrorCode, HostError, type Method, type Outcome } from '#sdk'
import { toFailure } from '../../sdk/errors.ts'
import type { Log } from '../log.ts'

const lookMs = 20

export function hostIsStopping(): HostError {
  return new HostError('unavailable', 'The host is stopping. Try again once it has restarted.')
}

/** The work under way, which a stopping host waits for. */
export class Workload {
  /** Names that are no method's are given as one, so that callers cannot make a count of them grow. */
  readonly onCallEnd: ((method: string, outcome: ErrorCode | 'ok', seconds: number) => void)[] = []
  readonly #log: Log
  #calls = 0
  /** The calls that began before the drain, and the work that plugins have declared. */
  #work = 0
  #isDraining = false

  constructor(log: Log) {
    this.#log = log
  }

  get calls(): number {
    return this.#calls
  }

  get isDraining(): boolean {
    return this.#isDraining
  }

  /** For work that outlasts the call that asked for it. It ends when the returned function is called. */
  begin(): () => void {
    let isOver = false
    this.#work++
    return () => {
      if (!isOver) this.#work--
      isOver = true
    }
  }

  async run(caller: Caller, method: Method | undefined, dispatch: () => Promise<Outcome>): Promise<Outcome> {
    const began = performance.now()
    const end = this.#isDraining ? undefined : this.begin()
    this.#calls++
    const outcome = this.#admits(caller, method) ? await dispatch() : { error: toFailure(hostIsStopping(), 'failed') }
    this.#calls--
    end?.()
    this.#account(caller, method?.name ?? '(unknown)', outcome, (performance.now() - began) / 1000)
    return outcome
  }

  /** Refuses new work from now on, and resolves when the rest has ended or its time is up. */
  async drain(seconds: number): Promise<void> {
    const isBusy = (): boolean => this.#work + this.#calls > 0
    const deadline = performance.now() + seconds * 1000
    this.#isDraining = true
    if (isBusy()) this.#log(`Waiting up to ${seconds} s for the work under way.`, { event: 'draining' })
    while (isBusy() && performance.now() < deadline) await sleep(lookMs)
    if (isBusy()) this.#log(`Cancelling the work that took over ${seconds} s.`, { event: 'drain_timed_out' })
  }

  /** Work under way needs its own calls, and whoever waits for it needs to read how it ends. */
  #admits({ actionId }: Caller, method: Method | undefined): boolean {
    return !this.#isDraining || actionId !== undefined || (this.#work > 0 && method?.policy.effect === 'read')
  }

  #account({ session, surface }: Caller, method: string, outcome: Outcome, seconds: number): void {
    const error = 'error' in outcome ? outcome.error : undefined
    const code = error?.code ?? 'ok'
    for (const listener of this.onCallEnd) listener(method, code, seconds)
    if (!error) return
    const level = code === 'internal' ? 'error' : 'info'
    const fields = { level, event: 'call_failed', method, code, session: session.id, surface } as const
    this.#log(`${method} failed as ${code}: ${error.message}`, fields)
  }
}
