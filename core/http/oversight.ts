import { type Context, Hono } from 'hono'
import type { Answer } from '../../sdk/approval.ts'
import { type Connection, connectionOf } from '../connection.ts'
import type { Engine } from '../engine.ts'
import type { Authenticated } from './auth.ts'
import { jsonBody } from './request.ts'

/** Approvals and rules. */
export function oversightRoutes(engine: Engine): Hono<Authenticated> {
  const as = (c: Context<Authenticated>): Connection =>
    connectionOf(engine, { principal: c.var.principal, surface: 'http' })
  return new Hono<Authenticated>()
    .get('/approvals', async (c) => c.json({ approvals: await as(c).listApprovals() }))
    .post('/approvals/:id', async (c) =>
      c.json(await as(c).answerApproval(c.req.param('id'), (await jsonBody(c)) as Answer)),
    )
    .get('/rules', async (c) => c.json({ rules: await as(c).listRules() }))
    .delete('/rules/:id', async (c) => {
      await as(c).removeRule(c.req.param('id'))
      return c.json({ ok: true })
    })
}
