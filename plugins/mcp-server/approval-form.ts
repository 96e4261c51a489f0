import type { ElicitRequestFormParams } from '@modelcontextprotocol/server'
import type { Answer, Approval } from '#sdk'
import { describeApproval } from '#sdk/describe-approval'

export interface FormResponse {
  action: 'accept' | 'decline' | 'cancel'
  content?: Record<string, unknown>
}

/** A wider rule would outlast the conversation, so it is for an operator's own tools. */
function scopesOffered({ scopes }: Approval): ('once' | 'session')[] {
  return scopes.filter((scope) => scope === 'once' || scope === 'session')
}

export function formFor(approval: Approval): ElicitRequestFormParams {
  return {
    mode: 'form',
    message: `${describeApproval(approval)}\nAccept to allow it. To deny it, choose "Deny it" and accept. Otherwise it goes on waiting.`,
    requestedSchema: {
      type: 'object',
      properties: {
        scope: {
          type: 'string',
          title: 'Allow it',
          description: 'Once, or for this same target until this client closes.',
          enum: scopesOffered(approval),
          default: 'once',
        },
        deny: { type: 'boolean', title: 'Deny it', default: false },
      },
    },
  }
}

/**
 * Null unless the form was filled in with something that it offered.
 * A client may decline with nobody asked, as Codex does, so that is no denial.
 */
export function answerIn(approval: Approval, response: FormResponse): Answer | null {
  const { session_id } = approval
  if (response.action !== 'accept') return null
  if (response.content?.deny) return { decision: 'deny', scope: 'once', session_id }
  const scope = scopesOffered(approval).find((offered) => offered === (response.content?.scope ?? 'once'))
  return scope ? { decision: 'allow', scope, session_id } : null
}
