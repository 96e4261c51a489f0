import { addAbortListener } from 'node:events'
import type { RouteHost } from '#sdk'
import { Answer } from '#sdk/approval'
import type { Caller, Principal, Session } from '#sdk/call'
import type { CallOptions, Connection, SessionHandle } from '#sdk/connection'
import { unwrap } from '#sdk/errors'
import { SessionRequest } from '#sdk/session'
import { parseArguments } from '../core/dispatch/validate.ts'
import type { Engine } from '../core/engine.ts'
import { localOperator } from '../core/identity/team.ts'

interface Origin {
  principal: Principal
  surface: string
}

/** The host as one principal sees it, through one surface. */
export function connectionOf(engine: Engine, origin: Origin): Connection {
  const { sessions, approvals, rules, team, tokens } = engine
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
    createSignInCode: async () => tokens.signIns.createCode(principal),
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

/** Calls as the operator in a session that this process does not hold. Give it no method that needs the kernel. */
export function visitorOf(engine: Engine, idOrName: string): Pick<SessionHandle, 'id' | 'call'> {
  const session = engine.sessions.find(localOperator, idOrName)
  const caller = { session, frameId: session.id, surface: 'cli' }
  return {
    id: session.id,
    call: async <Result>(method: string, input?: object, { signal }: CallOptions = {}) =>
      unwrap(await engine.dispatch({ ...caller, signal }, method, input)) as Result,
  }
}

export function routeHostOf(engine: Engine): RouteHost {
  const { sessions, stopping } = engine
  return {
    connect: (principal, surface) => connectionOf(engine, { principal, surface }),
    session: (id) => sessions.find(localOperator, id),
    hasClient: (id) => sessions.hasClient(id),
    stopping,
  }
}
