import { Countdown } from '#lib/countdown'
import { newId } from '#lib/ids'
import { type Assessment, type Call, type Caller, type Decision, HostError, type Track } from '#sdk'
import type { RegisteredMethod } from '../plugins/registry.ts'

/** One layer of the dispatcher. It returns the call's result, or throws. */
export type Stage = (state: CallState, next: () => Promise<unknown>) => Promise<unknown>

export interface CallRequest {
  caller: Caller
  method: string
  /** As the caller gave it. */
  input: unknown
  /** Undefined if no plugin declares the method. */
  entry: RegisteredMethod | undefined
}

/** What the stages have found out about one call, and the means to stop it. No plugin sees this. */
export class CallState {
  readonly id = newId('call')
  readonly request: CallRequest
  /** What the method's guard and handler are given. */
  readonly call: Call

  // Filled in by the stages, in this order.
  /** Run just before the handler. */
  recordStart?: () => void
  input: Record<string, unknown> = {}
  target = ''
  childDecision: Decision = 'allow'
  assessment: Assessment = {}
  decisionId: string | null = null
  /** The call's own target, if a person approved it, and the domains that they approved on its way. */
  readonly approvedTargets: string[] = []
  hasMetTape = false
  track: Track | undefined
  detail: object | null = null
  isStepHeld = false

  #onAbort?: (reason: HostError) => void
  #deadline?: Countdown
  // Made on demand: a signal costs more than the whole of a trivial call.
  #controller?: AbortController
  #abortReason?: HostError

  constructor(request: CallRequest, makeCall: (state: CallState) => Call) {
    this.request = request
    this.track = request.caller.track
    this.call = makeCall(this)
  }

  get entry(): RegisteredMethod {
    if (!this.request.entry) throw new Error('A stage that needs the method ran before it was resolved.')
    return this.request.entry
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    if (this.#abortReason) this.#controller.abort(this.#abortReason)
    return this.#controller.signal
  }

  /** Aborts the work at its deadline, and answers at once even if the work ignores the signal. */
  within<Result>(seconds: number | null, work: () => Promise<Result>): Promise<Result> {
    this.throwIfAborted()
    const { method } = this.request
    const expire = (): void =>
      this.abort(new HostError('timeout', `${method} did not finish within ${seconds} s, and was stopped.`))
    const deadline = seconds === null ? undefined : new Countdown(seconds, expire)
    this.#deadline = deadline
    return new Promise<Result>((resolve, reject) => {
      this.#onAbort = reject
      work().then(resolve, reject)
    }).finally(() => deadline?.cancel())
  }

  /** Stops the deadlines of this call and of its callers, until the returned function runs. */
  pauseFor(approvalId: string): () => void {
    const resumers = [this.#deadline?.pause(), this.request.caller.onWait?.(approvalId)]
    return () => {
      for (const resume of resumers) resume?.()
    }
  }

  abort(reason: HostError): void {
    this.#abortReason ??= reason
    this.#onAbort?.(this.#abortReason)
    this.#controller?.abort(this.#abortReason)
  }

  throwIfAborted(): void {
    if (this.#abortReason) throw this.#abortReason
  }
}
