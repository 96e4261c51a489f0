import { defineRoute, type Route, z } from '#sdk'
import { Answer, Answered, Approval } from '#sdk/approval'
import { Rule } from '#sdk/rule'
import type { Engine } from '../../core/engine.ts'
import { Ok, ok } from './ok.ts'

/** Approvals, and the rules that answers save. */
export const approvalRoutes = [
  defineRoute({
    method: 'GET',
    path: '/v1/approvals',
    operationId: 'listApprovals',
    summary: 'List the pending approvals.',
    reply: z.object({ approvals: z.array(Approval) }),
    handle: async ({ host, principal }) => ({ approvals: await host.connect(principal, 'http').listApprovals() }),
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/approvals/:id',
    operationId: 'answerApproval',
    summary: 'Answer one. It takes an operator token.',
    body: Answer,
    reply: Answered,
    handle: ({ host, principal, params, body }) => host.connect(principal, 'http').answerApproval(params.id, body),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/rules',
    operationId: 'listRules',
    summary: 'List the rules.',
    reply: z.object({ rules: z.array(Rule) }),
    handle: async ({ host, principal }) => ({ rules: await host.connect(principal, 'http').listRules() }),
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/rules/:id',
    operationId: 'removeRule',
    summary: 'Remove a saved rule. It takes an operator token.',
    reply: Ok,
    async handle({ host, principal, params }) {
      await host.connect(principal, 'http').removeRule(params.id)
      return ok
    },
  }),
]

export function addRuleRoute({ rules }: Pick<Engine, 'rules'>): Route {
  return defineRoute({
    method: 'POST',
    path: '/v1/rules',
    operationId: 'addRule',
    summary: 'Save a rule, as an answer does. It takes an operator token.',
    body: z.strictObject({
      scope: Rule.shape.scope,
      scope_id: z.string().max(4096).nullable().default(null),
      method: z.string().min(1).max(200),
      target: z.string().min(1).max(100_000),
      decision: Answer.shape.decision,
    }),
    reply: Ok,
    handle({ principal, body }) {
      rules.add(principal, body)
      return ok
    },
  })
}
