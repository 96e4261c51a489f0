import { addAbortListener } from 'node:events'
import { Answer, type Answered, type Approval } from '../sdk/approval.ts'
import type { Caller, Notice, Principal, Session } from '../sdk/call.ts'
import { unwrap } from '../sdk/errors.ts'
import type { MethodDescription } from '../sdk/method.ts'
import { SessionRequest, type SessionSummary } from '../sdk/session.ts'
import { parseArguments } from './dispatch/validate.ts'
import type { Engine } from './engine.ts'
import type { SignInCode } from './identity/sign-ins.ts'
import type { Rule } from './policy/rules.ts'
import type { HostEvent } from './sessions/events.ts'

export interface CallOptions {
  signal?: AbortSignal
  /** Hears the call's notices, such as that its result was cut short. */
  onNotice?: (notice: Notice) => void
}

export interface AttachOptions {
  /** Abort it when the conversation is over. */
  signal: AbortSignal
  /** The connection to a remote host has dropped, which ended the attachment. */
  onLost?: () => void
}

/** A session that is open for work. */
export interface SessionHandle {
  readonly id: string
  /** Default: the session's root frame. */
  readonly frameId?: string
  /** Returns the method's result, or throws `HostError`. */
  call<Result = unknown>(method: string, input?: object, options?: CallOptions): Promise<Result>
  /** The stored events that come after `after`, then new ones, until the signal aborts. */
  events(options?: { after?: number; signal?: AbortSignal }): AsyncIterable<HostEvent>
}

/** What a host in this process and a client of a remote one have in common. */
export interface Connection {
  openSession(request?: SessionRequest): Promise<SessionHandle>
  resumeSession(idOrName: string): Promise<SessionHandle>
  /** Ties what is allowed for the session to this program: it ends when the signal aborts, or either side dies. */
  attach(idOrName: string, options: AttachOptions): Promise<void>
  listSessions(): Promise<SessionSummary[]>
  deleteSession(idOrName: string): Promise<void>
  listMethods(): Promise<MethodDescription[]>
  /** The pending ones, oldest first. */
  listApprovals(): Promise<Approval[]>
  answerApproval(id: string, answer: Answer): Promise<Answered>
  listRules(): Promise<Rule[]>
  removeRule(id: string): Promise<void>
  /** A code that signs one browser in to this host's console, as this operator. Show it to nobody else. */
  createSignInCode(): Promise<SignInCode>
}

interface Origin {
  principal: Principal
  surface: string
}

/** The host as one principal sees it, through one surface. */
export function connectionOf(engine: Engine, origin: Origin): Connection {
  const { sessions, approvals, rules, team } = engine
  const { principal } = origin
  const rootOf = (session: Session): SessionHandle => handleOf(engine, { ...origin, session, frameId: session.id })
  return {
    openSession: async (request = {}) =>
      rootOf(sessions.open(principal, parseArguments('openSession', SessionRequest, request, 2))),
    resumeSession: async (idOrName) => rootOf(sessions.claim(principal, idOrName)),
    attach: async (idOrName, { signal }) => void addAbortListener(signal, sessions.attach(principal, idOrName)),
    listSessions: async () => sessions.list(principal),
    deleteSession: (idOrName) => sessions.delete(principal, idOrName),
    listMethods: async () => engine.methods(),
    listApprovals: async () => approvals.pending((approval) => team.reaches(principal, approval)),
    answerApproval: async (id, answer) =>
      approvals.answer(principal, id, parseArguments('answerApproval', Answer, answer, 2)),
    listRules: async () => rules.list(principal),
    removeRule: async (id) => rules.remove(principal, id),
    createSignInCode: async () => engine.tokens.signIns.createCode(principal),
  }
}

export function handleOf(engine: Engine, caller: Caller & Origin): SessionHandle {
  const { session, frameId, principal } = caller
  // A program may be calling for a model, so its calls never count as a person's.
  const asAgent = { ...caller, principal: { ...principal, kind: 'agent' as const } }
  return {
    id: session.id,
    frameId,
    async call<Result>(method: string, input?: object, { signal, onNotice }: CallOptions = {}) {
      // A stopped host has no store to ask, and its dispatcher says that it has stopped.
      if (!engine.stopping.aborted) engine.sessions.claim(principal, session.id)
      return unwrap(await engine.dispatch({ ...asAgent, signal, onNotice }, method, input)) as Result
    },
    events: ({ after = 0, signal } = {}) =>
      engine.events.follow(session.id, after, signal ? [signal, engine.stopping] : [engine.stopping]),
  }
}
