import type { Call, Caller, Frame, Session } from '#sdk'
import type { Brief } from '../brief.ts'
import type { StopReason } from '../methods.ts'

export interface Ending {
  stop_reason: StopReason
  detail: string | null
}

/** An agent that has not yet ended. Its id is its frame's. */
export class Agent {
  readonly session: Session
  readonly frame: Frame
  readonly brief: Brief
  /** How the runtime calls methods in the agent's name. */
  readonly caller: Caller
  /** Messages from its parent that it has not read. */
  readonly inbox: string[] = []
  steps = 0
  /** The cell that it has begun, and not yet seen the end of. */
  cellId: string | undefined
  readonly #stopping = new AbortController()

  constructor({ session, principal, caller: { terms } }: Call, frame: Frame, brief: Brief) {
    this.session = session
    this.frame = frame
    this.brief = brief
    this.caller = {
      session,
      principal,
      terms,
      frameId: frame.id,
      surface: 'agent',
      actionId: frame.id,
      signal: this.signal,
    }
  }

  /** Its reason is the sentence that `stop` was given. */
  get signal(): AbortSignal {
    return this.#stopping.signal
  }

  stop(why: string): void {
    this.#stopping.abort(why)
  }
}
