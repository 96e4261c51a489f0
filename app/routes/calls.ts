import { defineRoute, type Notice, type Principal, type Route, type Session, z } from '#sdk'
import type { Engine } from '../../core/engine.ts'
import { respondWith } from '../../core/http/request.ts'
import { requireOperator } from '../../core/identity/team.ts'
import type { Origin } from '../connection.ts'

/** The OpenAPI document has it once for each method, with that method's schemas. */
export const callPath = '/v1/sessions/:id/call/:method'

export function callRoutes(parts: Pick<Engine, 'sessions' | 'router' | 'dispatch' | 'methods'>): Route[] {
  const { sessions } = parts
  return [
    defineRoute({
      method: 'GET',
      path: '/v1/methods',
      operationId: 'listMethods',
      summary: 'List the methods.',
      reply: z.object({ methods: z.array(z.object({ name: z.string(), summary: z.string() })) }),
      handle: () => ({ methods: parts.methods() }),
    }),
    defineRoute({
      method: 'POST',
      path: callPath,
      body: z.unknown(),
      async handle({ principal, params, body, http }) {
        const { session } = sessions.reach(principal, params.id)
        const notices: Notice[] = []
        const onNotice = (notice: Notice): void => void notices.push(notice)
        const { signal } = http.req.raw
        const caller = { ...overHttp(principal), session, frameId: session.id, signal, onNotice }
        const outcome = await parts.router.call(principal, caller, params.method, body)
        if ('error' in outcome) return respondWith(http, outcome.error)
        return notices.length > 0 ? { ...outcome, notices } : outcome
      },
    }),
    defineRoute({
      method: 'POST',
      path: '/v1/views/:method',
      operationId: 'view',
      summary: 'Call a viewable method without claiming the session. It takes an operator token.',
      query: z.strictObject({
        session: z.string().optional().describe('An id or name. Leave it out for what belongs to no session.'),
      }),
      body: z.unknown(),
      reply: z.object({
        result: z.unknown(),
        notices: z.array(z.object({ kind: z.string(), message: z.string() })).optional(),
      }),
      async handle({ principal, params, query, body, http }) {
        requireOperator(principal, 'use a view')
        const session = query.session ? sessions.catalog.find(principal, query.session) : noSession(principal)
        const { signal } = http.req.raw
        const caller = { session, frameId: session.id, surface: 'view', principal, signal, isViewing: true }
        const outcome = await parts.dispatch(caller, params.method, body)
        return 'error' in outcome ? respondWith(http, outcome.error) : outcome
      },
    }),
  ]
}

/** Requests have no connection in common, so those of one token count as one client's. */
export function overHttp(principal: Principal): Origin {
  return { principal, surface: 'http', clientId: `${principal.kind} ${principal.tokenId ?? ''}` }
}

/** Nothing is stored under an empty id or project, so a view of this finds only what belongs to the whole host. */
function noSession({ user }: Principal): Session {
  return { id: '', name: null, project: '', user, mode: 'analysis_run', workspace: '', storageDir: '' }
}
