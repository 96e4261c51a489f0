import type { Handler } from 'hono'
import { z } from 'zod'
import type { Principal, Session } from '../../sdk/call.ts'
import type { Engine } from '../engine.ts'
import { requireOperator } from '../identity/team.ts'
import type { Authenticated } from './auth.ts'
import { jsonBody, queryOf, respondWith } from './request.ts'

export const ViewQuery = z.strictObject({
  session: z.string().optional().describe('An id or name. Leave it out for what belongs to no session.'),
})

/** A call that only looks. It leaves the session with whichever process holds it, or with none. */
export function view(engine: Engine): Handler<Authenticated, '/v1/views/:method'> {
  return async (c) => {
    const { principal } = c.var
    requireOperator(principal, 'use a view')
    const wanted = queryOf(c, ViewQuery).session
    const input = await jsonBody(c)
    const session = wanted ? engine.sessions.find(principal, wanted) : noSession(principal)
    const caller = { session, frameId: session.id, surface: 'view', principal, isViewing: true }
    const outcome = await engine.dispatch({ ...caller, signal: c.req.raw.signal }, c.req.param('method'), input)
    return 'error' in outcome ? respondWith(c, outcome.error) : c.json(outcome)
  }
}

/** Nothing is stored under an empty id or project, so a view of this finds only what belongs to the whole host. */
function noSession({ user }: Principal): Session {
  return { id: '', name: null, project: '', user, mode: 'analysis_run', workspace: '', storageDir: '' }
}
