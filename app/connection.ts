import { newId } from '#lib/ids'
import type { RouteHost } from '#sdk'
import { Answer } from '#sdk/approval'
import type { Caller, Principal, Session } from '#sdk/call'
import type { CallOptions, Connection, SessionHandle } from '#sdk/connection'
import { unwrap } from '#sdk/errors'
import { SessionRequest } from '#sdk/session'
import { parseArguments } from '../core/dispatch/validate.ts'
import type { Engine } from '../core/engine.ts'
import { localOperator } from '../core/identity/team.ts'

export interface Origin {
  principal: Principal
  surface: string
  clientId: string
}

/** The host as one client sees it. */
export function connectionOf(engine: Engine, origin: Origin): Connection {
  const { sessions, router, approvals, rules, team, tokens } = engine
  const { principal } = origin
  const rootOf = (session: Session): SessionHandle => handleOf(engine, { ...origin, session, frameId: session.id })
  return {
    openSession: async (request = {}) =>
      rootOf(sessions.open(principal, parseArguments('openSession', SessionRequest, request, 2))),
    resumeSession: async (idOrName) => rootOf(sessions.reach(principal, idOrName).session),
    attach: (idOrName, { signal, onLost }) => router.attach(principal, idOrName, { ...origin, left: signal }, onLost),
    listSessions: async () => sessions.catalog.list(principal),
    deleteSession: (idOrName) => router.delete(principal, idOrName),
    listMethods: async () => engine.methods(),
    listApprovals: async () => approvals.pending((approval) => team.reaches(principal, approval)),
    answerApproval: async (id, answer) =>
      approvals.answer(principal, id, parseArguments('answerApproval', Answer, answer, 2)),
    listRules: async () => rules.list(principal, engine.processes.othersRules()),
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
      return unwrap(await engine.router.call(principal, { ...asAgent, signal, onNotice }, method, input)) as Result
    },
    events: ({ after = 0, signal } = {}) =>
      engine.events.follow(session.id, after, signal ? [signal, engine.stopping] : [engine.stopping]),
  }
}

export function routeHostOf(engine: Engine): RouteHost {
  const { sessions, stopping } = engine
  return {
    connect: (principal, surface) => connectionOf(engine, { principal, surface, clientId: newId('client') }),
    session: (id) => sessions.catalog.find(localOperator, id),
    hasClient: (id) => sessions.hasClient(id),
    stopping,
  }
}
