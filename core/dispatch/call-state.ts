import { Countdown } from '#lib/countdown'
import { newId } from '#lib/ids'
import { preview, withoutKeys } from '#lib/masking'
import type { Call, Caller, Frame, Outcome, Principal, Session } from '../../sdk/call.ts'
import type { Egress } from '../../sdk/egress.ts'
import { HostError } from '../../sdk/errors.ts'
import type { Assessment, Decision } from '../../sdk/method.ts'
import type { Track } from '../../sdk/tape.ts'
import { tapped } from '../egress/tap.ts'
import type { Engine } from '../engine.ts'
import type { RegisteredMethod } from '../plugins/registry.ts'
import { decidingRule, type Rule } from '../policy/rules.ts'
import { Destinations } from './destinations.ts'

/** One layer of the dispatcher. It returns the call's result, or throws. */
export type Stage = (flight: Flight, next: () => Promise<unknown>) => Promise<unknown>

export function unwrap(outcome: Outcome): unknown {
  if ('error' in outcome) throw new HostError(outcome.error.code, outcome.error.message)
  return outcome.result
}

/** One call on its way through the stages. Handlers see it as a `Call`. */
export class Flight implements Call {
  readonly id = newId('call')
  readonly runtime: Engine
  readonly caller: Caller
  readonly session: Session
  readonly frameId: string
  readonly actionId: string
  readonly methodName: string
  readonly rawInput: unknown

  // Filled in by the stages, in this order.
  resolved?: RegisteredMethod
  input: Record<string, unknown> = {}
  target = ''
  childDecision: Decision = 'allow'
  assessment: Assessment = {}
  decisionId: string | null = null
  /** The call's own target, if a person approved it, and the domains that they approved on its way. */
  readonly approvedTargets: string[] = []
  detail: object | null = null
  hasMetTape = false
  track: Track | undefined
  isStepHeld = false
  /** Set by the audit stage, and run just before the handler. */
  recordStart?: () => void

  #onAbort?: (reason: HostError) => void
  #deadline?: Countdown
  #denials?: Rule[]
  #destinations?: Destinations
  // Made on demand: a signal costs more than the whole of a trivial call.
  #controller?: AbortController
  #abortReason?: HostError

  constructor(runtime: Engine, caller: Caller, methodName: string, rawInput: unknown) {
    this.runtime = runtime
    this.caller = caller
    this.session = caller.session
    this.frameId = caller.frameId
    this.actionId = caller.actionId ?? this.id
    this.methodName = methodName
    this.rawInput = rawInput
    this.track = caller.track
  }

  get entry(): RegisteredMethod {
    if (!this.resolved) throw new Error('A stage that needs the method ran before it was resolved.')
    return this.resolved
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    if (this.#abortReason) this.#controller.abort(this.#abortReason)
    return this.#controller.signal
  }

  get egress(): Egress {
    this.#destinations ??= new Destinations(this)
    const call = { sessionId: this.session.id, signal: this.signal, admission: this.#destinations }
    const egress = this.runtime.network.egressFor({ plugin: this.entry.plugin, call })
    return this.track ? tapped(egress, this.track) : egress
  }

  get mounts(): Call['mounts'] {
    return this.runtime.mounts.of(this.session)
  }

  get frame(): Frame {
    return this.runtime.frames.of(this.caller)
  }

  get principal(): Principal {
    const { user } = this.session
    return (
      this.caller.principal ?? this.runtime.team.principal(user, 'agent') ?? { user, role: 'member', kind: 'agent' }
    )
  }

  /** Aborts the work at its deadline, and answers at once even if the work ignores the signal. */
  within<Result>(seconds: number | null, work: () => Promise<Result>): Promise<Result> {
    this.throwIfAborted()
    const expire = (): void =>
      this.abort(new HostError('timeout', `${this.methodName} did not finish within ${seconds} s, and was stopped.`))
    const deadline = seconds === null ? undefined : new Countdown(seconds, expire)
    this.#deadline = deadline
    return new Promise<Result>((resolve, reject) => {
      this.#onAbort = reject
      work().then(resolve, reject)
    }).finally(() => deadline?.cancel())
  }

  endStep(status: 'done' | 'error', output: unknown, summary: string): void {
    const { secret } = this.entry.method.policy
    this.emit('activity', {
      phase: 'end',
      step_id: this.id,
      action_id: this.actionId,
      status,
      output: preview(withoutKeys(output, secret), secret),
      summary: preview(summary),
    })
  }

  abort(reason: HostError): void {
    this.#abortReason ??= reason
    this.#onAbort?.(this.#abortReason)
    this.#controller?.abort(this.#abortReason)
  }

  throwIfAborted(): void {
    if (this.#abortReason) throw this.#abortReason
  }

  // Arrow functions, so that a handler can destructure them.
  /** Stops the deadlines of this call and of its callers, until the returned function runs. */
  readonly pauseFor = (approvalId: string): (() => void) => {
    const resumers = [this.#deadline?.pause(), this.caller.onWait?.(approvalId)]
    return () => {
      for (const resume of resumers) resume?.()
    }
  }

  readonly invoke = async (method: string, input: object = {}): Promise<unknown> => {
    const { actionId, signal, track } = this
    const caller = { ...this.caller, asHost: false, actionId, signal, track, onWait: this.pauseFor }
    return unwrap(await this.runtime.dispatch(caller, method, input))
  }

  readonly emit = (type: string, data: object): void => {
    if (!this.caller.isViewing) this.runtime.events.emit(this.session.id, type, data)
  }

  readonly isDenied: Call['isDenied'] = (...names) => this.isDeniedTo(this.methodName, ...names)

  readonly isDeniedTo: Call['isDeniedTo'] = (method, target, ...aliases) => {
    this.#denials ??= this.runtime.rules.inScope(this.session).filter(({ decision }) => decision === 'deny')
    return this.#denials.length > 0 && decidingRule(this.#denials, { method, target, aliases }) !== undefined
  }

  readonly attest = (detail: object): void => {
    this.detail = { ...this.detail, ...detail }
  }

  readonly holdStep: Call['holdStep'] = () => {
    this.isStepHeld = true
    return (status, output, summary) => this.endStep(status, output, summary)
  }

  readonly notice = (kind: string, message: string): void => {
    this.caller.onNotice?.({ kind, message })
    this.emit('notice', { kind, message, step_id: this.id })
  }
}
