import { addAbortListener } from 'node:events'
import type { MethodDescription, RouteHost } from '#sdk'
import { Answer } from '#sdk/approval'
import type { Caller, Principal, Session } from '#sdk/call'
import type { CallOptions, Connection, SessionHandle } from '#sdk/connection'
import { type Outcome, unwrap } from '#sdk/errors'
import { SessionRequest } from '#sdk/session'
import { parseArguments } from '../core/dispatch/validate.ts'
import { localOperator, type Team } from '../core/identity/team.ts'
import type { Tokens } from '../core/identity/tokens.ts'
import type { Approvals } from '../core/policy/approvals.ts'
import type { RuleBook } from '../core/policy/rule-book.ts'
import type { Events } from '../core/sessions/events.ts'
import type { Sessions } from '../core/sessions/sessions.ts'

export interface ConnectionParts {
  readonly sessions: Sessions
  readonly events: Events
  readonly approvals: Approvals
  readonly rules: RuleBook
  readonly team: Team
  readonly tokens: Tokens
  readonly stopping: AbortSignal
  dispatch(caller: Caller, method: string, input: unknown): Promise<Outcome>
  methods(): MethodDescription[]
}

interface Origin {
  principal: Principal
  surface: string
}

/** The host as one principal sees it, through one surface. */
export function connectionOf(parts: ConnectionParts, origin: Origin): Connection {
  const { sessions, approvals, rules, team, tokens } = parts
  const { principal } = origin
  const rootOf = (session: Session): SessionHandle => handleOf(parts, { ...origin, session, frameId: session.id })
  return {
    openSession: async (request = {}) =>
      rootOf(sessions.open(principal, parseArguments('openSession', SessionRequest, request, 2))),
    resumeSession: async (idOrName) => rootOf(sessions.claim(principal, idOrName)),
    attach: async (idOrName, { signal }) => void addAbortListener(signal, sessions.attach(principal, idOrName)),
    listSessions: async () => sessions.list(principal),
    deleteSession: (idOrName) => sessions.delete(principal, idOrName),
    listMethods: async () => parts.methods(),
    listApprovals: async () => approvals.pending((approval) => team.reaches(principal, approval)),
    answerApproval: async (id, answer) =>
      approvals.answer(principal, id, parseArguments('answerApproval', Answer, answer, 2)),
    listRules: async () => rules.list(principal),
    removeRule: async (id) => rules.remove(principal, id),
    createSignInCode: async () => tokens.signIns.createCode(principal),
  }
}

export function handleOf(parts: ConnectionParts, caller: Caller & Origin): SessionHandle {
  const { session, frameId, principal } = caller
  // A program may be calling for a model, so its calls never count as a person's.
  const asAgent = { ...caller, principal: { ...principal, kind: 'agent' as const } }
  return {
    id: session.id,
    frameId,
    async call<Result>(method: string, input?: object, { signal, onNotice }: CallOptions = {}) {
      // A stopped host has no store to ask, and its dispatcher says that it has stopped.
      if (!parts.stopping.aborted) parts.sessions.claim(principal, session.id)
      return unwrap(await parts.dispatch({ ...asAgent, signal, onNotice }, method, input)) as Result
    },
    events: ({ after = 0, signal } = {}) =>
      parts.events.follow(session.id, after, signal ? [signal, parts.stopping] : [parts.stopping]),
  }
}

export function routeHostOf(parts: ConnectionParts): RouteHost {
  const { sessions, stopping } = parts
  return {
    connect: (principal, surface) => connectionOf(parts, { principal, surface }),
    session: (id) => sessions.find(localOperator, id),
    hasClient: (id) => sessions.hasClient(id),
    stopping,
  }
}
