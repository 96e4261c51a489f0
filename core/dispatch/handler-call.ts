import { type Call, type Caller, type Outcome, type Rule, type Session, unwrap } from '#sdk'
import type { Network } from '../egress/network.ts'
import { tapped } from '../egress/tap.ts'
import type { Team } from '../identity/team.ts'
import { decidingRule } from '../policy/rules.ts'
import type { Events } from '../sessions/events.ts'
import type { Frames } from '../sessions/frames.ts'
import type { Mounts } from '../sessions/mounts.ts'
import { endStep } from './activity.ts'
import type { CallState } from './call-state.ts'
import { type DestinationParts, Destinations } from './destinations.ts'

export interface CallParts extends DestinationParts {
  network: Network
  events: Events
  frames: Frames
  mounts: Mounts
  team: Team
  dispatch(caller: Caller, method: string, input: unknown): Promise<Outcome>
}

/** A call as its handler sees it. Its functions are arrows, so that a handler can destructure them. */
export class HandlerCall implements Call {
  readonly id: string
  readonly caller: Caller
  readonly session: Session
  readonly frameId: string
  readonly actionId: string
  readonly #state: CallState
  readonly #parts: CallParts
  #denials?: Rule[]
  #destinations?: Destinations

  constructor(state: CallState, parts: CallParts) {
    this.id = state.id
    this.caller = state.request.caller
    this.session = this.caller.session
    this.frameId = this.caller.frameId
    this.actionId = this.caller.actionId ?? state.id
    this.#state = state
    this.#parts = parts
  }

  get signal(): AbortSignal {
    return this.#state.signal
  }

  get track(): Call['track'] {
    return this.#state.track
  }

  get mounts(): Call['mounts'] {
    return this.#parts.mounts.of(this.session)
  }

  get frame(): Call['frame'] {
    return this.#parts.frames.of(this.caller)
  }

  get principal(): Call['principal'] {
    const { user } = this.session
    return this.caller.principal ?? this.#parts.team.principal(user, 'agent') ?? { user, role: 'member', kind: 'agent' }
  }

  get egress(): Call['egress'] {
    this.#destinations ??= new Destinations(this.#state, this.#parts)
    const { session, signal, caller } = this
    const call = { sessionId: session.id, signal, admission: this.#destinations, egress: caller.terms?.egress }
    const egress = this.#parts.network.egressFor({ plugin: this.#state.entry.plugin, call })
    return this.track ? tapped(egress, this.track) : egress
  }

  readonly invoke: Call['invoke'] = async (method, input = {}) => {
    const { actionId, signal, track } = this
    const onWait = (approvalId: string): (() => void) => this.#state.pauseFor(approvalId)
    const caller = { ...this.caller, asHost: false, actionId, signal, track, onWait }
    return unwrap(await this.#parts.dispatch(caller, method, input))
  }

  readonly emit: Call['emit'] = (type, data) => {
    if (!this.caller.isViewing) this.#parts.events.emit(this.session.id, type, data)
  }

  readonly notice: Call['notice'] = (kind, message) => {
    this.caller.onNotice?.({ kind, message })
    this.emit('notice', { kind, message, step_id: this.id })
  }

  readonly isDenied: Call['isDenied'] = (...names) => this.isDeniedTo(this.#state.request.method, ...names)

  readonly isDeniedTo: Call['isDeniedTo'] = (method, target, ...aliases) => {
    this.#denials ??= this.#parts.rules.inScope(this.caller).filter(({ decision }) => decision === 'deny')
    return this.#denials.length > 0 && decidingRule(this.#denials, { method, target, aliases }) !== undefined
  }

  readonly attest: Call['attest'] = (detail) => {
    this.#state.detail = { ...this.#state.detail, ...detail }
  }

  readonly holdStep: Call['holdStep'] = () => {
    this.#state.isStepHeld = true
    return (...ending) => endStep(this.#state, ...ending)
  }
}
