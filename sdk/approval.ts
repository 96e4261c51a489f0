import { z } from 'zod'

export const answerScopes = ['once', 'session', 'project', 'global'] as const
export const approvalStatuses = ['pending', 'allowed', 'denied', 'timed_out', 'cancelled'] as const

/** A call that waits for a person. */
export const Approval = z.object({
  id: z.string(),
  session_id: z.string(),
  action_id: z.string().describe('The cell, or the call, that is waiting.'),
  user: z.string(),
  project: z.string(),
  method: z.string(),
  target: z.string(),
  title: z.string(),
  input: z.unknown().describe('The arguments, with secrets masked.'),
  suggested_patterns: z.array(z.string()).describe('Targets for a rule. The first is the default.'),
  scopes: z.array(z.enum(answerScopes)),
  sub_agent: z.string().nullable().describe('The child agent that asks, if it is one.'),
  dangerous: z.boolean(),
  asker_has_gone: z.literal(true).optional().describe('To allow it then lets the next such call through, once.'),
  created_at: z.number(),
  expires_at: z.number(),
})
export type Approval = z.output<typeof Approval>

export const Answer = z.strictObject({
  decision: z.enum(['allow', 'deny']),
  scope: z.enum(answerScopes).default('once'),
  pattern: z.string().min(1).max(100_000).optional().describe("The saved rule's target. Default: this very target."),
  session_id: z.string().optional().describe('The answer fails unless the request comes from this session.'),
})
export type Answer = z.input<typeof Answer>

export const Answered = z.object({
  id: z.string(),
  status: z.enum(['allowed', 'denied']),
  requires_continue: z.boolean().describe('The host that asked has stopped. Nothing reruns: make the call again.'),
})
export type Answered = z.output<typeof Answered>
