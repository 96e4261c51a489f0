import { defineRoute, type Route, z } from '#sdk'
import { version } from '#sdk/version'
import type { Engine } from '../../core/engine.ts'
import { Ok, ok } from './ok.ts'

const Identity = z.object({
  user: z.string(),
  role: z.enum(['administrator', 'member']),
  kind: z.enum(['agent', 'operator']),
  process: z.string().describe("The process that answers, as a session's owner would name it."),
  version: z.string(),
})
export type Identity = z.output<typeof Identity>

const expires_at = z.number().describe('Epoch milliseconds.')

export function identityRoutes({ tokens, processes }: Pick<Engine, 'tokens' | 'processes'>): Route[] {
  return [
    defineRoute({
      method: 'GET',
      path: '/v1/me',
      operationId: 'identify',
      summary: 'Who holds this token, and which process answers.',
      reply: Identity,
      handle({ principal: { user, role, kind } }) {
        return { user, role, kind, process: processes.describe(processes.self), version }
      },
    }),
    defineRoute({
      method: 'POST',
      path: '/v1/sign-in-codes',
      operationId: 'createSignInCode',
      summary: 'Make a code that signs one browser in. It takes an operator token.',
      reply: z.object({ code: z.string(), expires_at }),
      handle: ({ principal }) => tokens.signIns.createCode(principal),
    }),
    defineRoute({
      method: 'POST',
      path: '/v1/sign-in',
      operationId: 'signIn',
      summary: 'Exchange a code for an operator token that expires.',
      isPublic: true,
      body: z.strictObject({ code: z.string().max(200) }),
      reply: z.object({ token: z.string(), expires_at }),
      handle: ({ body }) => tokens.signIns.redeem(body.code),
    }),
    defineRoute({
      method: 'POST',
      path: '/v1/sign-out',
      operationId: 'signOut',
      summary: 'Revoke the token that a sign-in gave.',
      reply: Ok,
      handle({ principal }) {
        tokens.signIns.signOut(principal)
        return ok
      },
    }),
  ]
}
