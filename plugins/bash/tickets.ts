import { randomBytes } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { type Call, HostError } from '#sdk'
import type { Binding } from './methods.ts'

/** How long after a command's timeout its report may still come. */
const reportGraceSeconds = 600

interface Terms {
  command: string
  timeout: number
  binding: Binding
  generation: number
}

export interface Ticket extends Terms {
  sessionId: string
  frameId: string
  actionId: string
  isRedeemed: boolean
  expiresAt: number
  timer?: NodeJS.Timeout
  endStep: ReturnType<Call['holdStep']>
  release(): void
}

interface Limits {
  tokenSeconds: number
  maxOutstanding: number
}

export function requireKernel({ caller }: Call, challenge?: string): { generation: number; challenge: string } {
  if (caller.generation !== undefined && challenge) return { generation: caller.generation, challenge }
  throw new HostError(
    'invalid_input',
    'Nothing was run: the host never runs a command itself. Call host.bash(command) in a cell, with kernel.execute.',
  )
}

/** Commands between authorisation and report. Nothing here awaits, which makes each step atomic. */
export class Tickets {
  readonly #byToken = new Map<string, Ticket>()
  readonly #limits: Limits
  readonly #keepAlive: () => () => void

  constructor(limits: Limits, keepAlive: () => () => void) {
    this.#limits = limits
    this.#keepAlive = keepAlive
  }

  issue(terms: Terms, { session, frameId, actionId, holdStep, signal }: Call): string {
    signal.throwIfAborted()
    const { maxOutstanding, tokenSeconds } = this.#limits
    let outstanding = 0
    for (const [token, other] of this.#byToken) {
      if (other.frameId === frameId && other.generation < terms.generation) this.#void(token, 'Its kernel ended.')
      else if (other.sessionId === session.id) outstanding++
    }
    if (outstanding >= maxOutstanding) {
      throw new HostError('rate_limited', `${maxOutstanding} commands are unfinished. Let some end first.`)
    }
    const token = randomBytes(32).toString('base64url')
    const ticket = {
      ...terms,
      sessionId: session.id,
      frameId,
      actionId,
      isRedeemed: false,
      expiresAt: 0,
      endStep: holdStep(),
      release: this.#keepAlive(),
    }
    this.#byToken.set(token, ticket)
    this.#expireIn(tokenSeconds, token, ticket, 'It was authorised, but never run.')
    return token
  }

  redeem(token: string, binding: Binding, call: Call): Ticket {
    const ticket = this.#byToken.get(token)
    // A timer can fire late, so the clock decides.
    if (!ticket || ticket.isRedeemed || performance.now() >= ticket.expiresAt) {
      throw new HostError('denied', 'This token is unknown, used or expired. Call host.bash again.')
    }
    if (!isHeldBy(ticket, call) || !isDeepStrictEqual(binding, ticket.binding)) {
      this.#void(token, 'Its token was misused, so it was not run.')
      throw new HostError('denied', 'This token is for another command, folder or kernel, and is now void.')
    }
    ticket.isRedeemed = true
    this.#expireIn(ticket.timeout + reportGraceSeconds, token, ticket, 'The kernel never said how it ended.')
    return ticket
  }

  /** Hands over a redeemed ticket, once. Its step is then the caller's to end. */
  settle(token: string, call: Call): Ticket {
    const ticket = this.#byToken.get(token)
    if (!ticket?.isRedeemed || !isHeldBy(ticket, call)) {
      throw new HostError('denied', 'This kernel has no redeemed, unreported command with this token.')
    }
    this.#remove(token)
    return ticket
  }

  forget(isAffected: (ticket: Ticket) => boolean): void {
    for (const [token, ticket] of this.#byToken) if (isAffected(ticket)) this.#void(token, 'It was never reported.')
  }

  #expireIn(seconds: number, token: string, ticket: Ticket, reason: string): void {
    clearTimeout(ticket.timer)
    ticket.expiresAt = performance.now() + seconds * 1000
    ticket.timer = setTimeout(() => this.#void(token, reason), seconds * 1000).unref()
  }

  #void(token: string, reason: string): void {
    this.#remove(token)?.endStep('error', {}, reason)
  }

  #remove(token: string): Ticket | undefined {
    const ticket = this.#byToken.get(token)
    this.#byToken.delete(token)
    clearTimeout(ticket?.timer)
    ticket?.release()
    return ticket
  }
}

function isHeldBy(ticket: Ticket, { frameId, caller }: Call): boolean {
  return ticket.frameId === frameId && ticket.generation === caller.generation
}
