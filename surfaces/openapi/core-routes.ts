import { z } from 'zod'
import { Identity, SignInRequest } from '../../core/http/identity.ts'
import { ViewQuery } from '../../core/http/views.ts'
import { SignIn, SignInCode } from '../../core/identity/sign-ins.ts'
import { Rule } from '../../core/policy/rules.ts'
import { Answer, Answered, Approval } from '../../sdk/approval.ts'
import { SessionRequest, SessionSummary } from '../../sdk/session.ts'
import { listOf, type Route, schemaOf } from './route.ts'

/** The core's own routes, as the OpenAPI document describes them. */
export function coreRoutes(): Route[] {
  const session = schemaOf(SessionSummary.omit({ owner: true, created_at: true }))
  const ok = schemaOf(z.object({ ok: z.literal(true) }))
  const method = z.looseObject({ name: z.string(), summary: z.string() })
  return [
    {
      verb: 'get',
      path: '/healthz',
      operationId: 'health',
      summary: 'Whether the host is up.',
      reply: ok,
      isPublic: true,
    },
    {
      verb: 'get',
      path: '/openapi.json',
      operationId: 'openApi',
      summary: 'This document.',
      reply: { type: 'object' },
    },
    {
      verb: 'get',
      path: '/v1/methods',
      operationId: 'listMethods',
      summary: 'List the methods.',
      reply: listOf('methods', method),
    },
    {
      verb: 'get',
      path: '/v1/sessions',
      operationId: 'listSessions',
      summary: 'List sessions, newest first.',
      reply: listOf('sessions', SessionSummary),
    },
    {
      verb: 'post',
      path: '/v1/sessions',
      operationId: 'openSession',
      summary: 'Open a session.',
      body: schemaOf(SessionRequest),
      reply: session,
    },
    {
      verb: 'get',
      path: '/v1/sessions/{id}',
      operationId: 'getSession',
      summary: 'Look a session up by id or name.',
      reply: schemaOf(SessionSummary),
    },
    {
      verb: 'delete',
      path: '/v1/sessions/{id}',
      operationId: 'deleteSession',
      summary: 'Delete a session.',
      reply: ok,
    },
    {
      verb: 'get',
      path: '/v1/sessions/{id}/events',
      operationId: 'followEvents',
      summary: 'Follow events. Resume with Last-Event-ID.',
      reply: { type: 'string' },
      mediaType: 'text/event-stream',
    },
    {
      verb: 'post',
      path: '/v1/sessions/{id}/attach',
      operationId: 'attachToSession',
      summary: 'Hold this request open. What is allowed for the session ends when it closes.',
      reply: { type: 'string' },
      mediaType: 'text/event-stream',
    },
    {
      verb: 'get',
      path: '/v1/approvals',
      operationId: 'listApprovals',
      summary: 'List the pending approvals.',
      reply: listOf('approvals', Approval),
    },
    {
      verb: 'post',
      path: '/v1/approvals/{id}',
      operationId: 'answerApproval',
      summary: 'Answer one. It takes an operator token.',
      body: schemaOf(Answer),
      reply: schemaOf(Answered),
    },
    {
      verb: 'get',
      path: '/v1/rules',
      operationId: 'listRules',
      summary: 'List the rules.',
      reply: listOf('rules', Rule),
    },
    {
      verb: 'delete',
      path: '/v1/rules/{id}',
      operationId: 'removeRule',
      summary: 'Remove a saved rule. It takes an operator token.',
      reply: ok,
    },
    {
      verb: 'post',
      path: '/v1/views/{method}',
      operationId: 'view',
      summary: 'Call a viewable method without claiming the session. It takes an operator token.',
      query: ViewQuery,
      body: { type: 'object' },
      reply: schemaOf(
        z.object({
          result: z.unknown(),
          notices: z.array(z.object({ kind: z.string(), message: z.string() })).optional(),
        }),
      ),
    },
    {
      verb: 'get',
      path: '/v1/me',
      operationId: 'identify',
      summary: 'Who holds this token, and which process answers.',
      reply: schemaOf(Identity),
    },
    {
      verb: 'post',
      path: '/v1/sign-in-codes',
      operationId: 'createSignInCode',
      summary: 'Make a code that signs one browser in. It takes an operator token.',
      reply: schemaOf(SignInCode),
    },
    {
      verb: 'post',
      path: '/v1/sign-in',
      operationId: 'signIn',
      summary: 'Exchange a code for an operator token that expires.',
      body: schemaOf(SignInRequest),
      reply: schemaOf(SignIn),
      isPublic: true,
    },
    {
      verb: 'post',
      path: '/v1/sign-out',
      operationId: 'signOut',
      summary: 'Revoke the token that a sign-in gave.',
      reply: ok,
    },
  ]
}
