import { Hono } from 'hono'
import { z } from 'zod'
import { version } from '../../sdk/version.ts'
import { parseArguments } from '../dispatch/validate.ts'
import type { Engine } from '../engine.ts'
import type { Authenticated } from './auth.ts'
import { jsonBody, limitBody } from './request.ts'

export const Identity = z.object({
  user: z.string(),
  role: z.enum(['administrator', 'member']),
  kind: z.enum(['agent', 'operator']),
  process: z.string().describe("The process that answers, as a session's owner would name it."),
  version: z.string(),
})
export type Identity = z.output<typeof Identity>

export const SignInRequest = z.strictObject({ code: z.string().max(200) })

/** Anyone can post here, so little is read. */
const maxSignInBytes = 4096

export function signInRoute({ tokens }: Engine): Hono {
  return new Hono().post('/sign-in', limitBody(maxSignInBytes), async (c) => {
    const { code } = parseArguments('POST /v1/sign-in', SignInRequest, await jsonBody(c), 1)
    return c.json(tokens.signIns.redeem(code))
  })
}

export function identityRoutes({ tokens, processes }: Engine): Hono<Authenticated> {
  return new Hono<Authenticated>()
    .get('/me', (c) => {
      const { user, role, kind } = c.var.principal
      return c.json({ user, role, kind, process: processes.describe(processes.self), version } satisfies Identity)
    })
    .post('/sign-in-codes', (c) => c.json(tokens.signIns.createCode(c.var.principal)))
    .post('/sign-out', (c) => {
      tokens.signIns.signOut(c.var.principal)
      return c.json({ ok: true })
    })
}
