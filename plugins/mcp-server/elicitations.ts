import { randomUUID } from 'node:crypto'
import {
  type ElicitRequestFormParams,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
} from '@modelcontextprotocol/server'
import { LRUCache } from 'lru-cache'
import type { Answer, Approval } from '#sdk'
import { describeApproval } from '#sdk/describe-approval'
import { HostError } from '#sdk/errors'
import type { Access, ToolRequest } from './client-state.ts'
import type { PausedRequest } from './wait.ts'

/** Puts approvals to a client's user, each once, and keeps track of what the model has been told. */
export class Elicitations {
  readonly #access: Access
  readonly #stages = new LRUCache<string, 'asked' | 'unanswered' | 'told'>({ max: 1000 })
  readonly #forms = new Map<string, AbortController>()
  /** By the state that the client will echo. It is only a key, so a client can forge nothing with it. */
  readonly #pauses = new LRUCache<string, PausedRequest>({ max: 100 })

  constructor(access: Access) {
    this.#access = access
  }

  get hasOpenForms(): boolean {
    return this.#forms.size > 0
  }

  isUnasked({ id }: Approval): boolean {
    return !this.#stages.has(id)
  }

  /** Nobody knows that it waits, so the model must hear at once. */
  isNews({ id }: Approval): boolean {
    return (this.#stages.get(id) ?? 'unanswered') === 'unanswered'
  }

  wasLeftUnanswered({ id }: Approval): boolean {
    return this.#stages.get(id) === 'unanswered'
  }

  markTold({ id }: Approval): void {
    this.#stages.set(id, 'told')
  }

  /** The 2025 way. The form may outlast the request, since a person may be slower than a client's timeout. */
  askByRequest(approval: Approval, request: ToolRequest['request']): void {
    const form = new AbortController()
    this.#stages.set(approval.id, 'asked')
    this.#forms.set(approval.id, form)
    const timeout = approval.expires_at - approval.created_at
    request
      .send({ method: 'elicitation/create', params: formFor(approval) }, { signal: form.signal, timeout })
      .finally(() => this.#forms.delete(approval.id))
      .then((response) => this.#passOn(approval, response))
      .catch(() => this.#stages.set(approval.id, 'unanswered'))
  }

  /** Withdraws the forms of approvals that were settled in some other way. */
  closeFormsExcept(pending: Approval[]): void {
    for (const [id, form] of this.#forms) if (!pending.some((approval) => approval.id === id)) form.abort()
  }

  /** The 2026 way. */
  askByRetry(pause: PausedRequest): InputRequiredResult {
    const requestState = randomUUID()
    this.#stages.set(pause.approval.id, 'asked')
    this.#pauses.set(requestState, pause)
    return inputRequired({ requestState, inputRequests: { approval: inputRequired.elicit(formFor(pause.approval)) } })
  }

  async takeRetry(state: string, responses: Record<string, unknown> | undefined): Promise<PausedRequest | undefined> {
    const pause = this.#pauses.get(state)
    this.#pauses.delete(state)
    const response = inputResponse(responses, 'approval')
    if (pause) await this.#passOn(pause.approval, response.kind === 'elicit' ? response : { action: 'cancel' })
    return pause
  }

  async #passOn(approval: Approval, response: FormResponse): Promise<void> {
    const answer = answerIn(approval, response)
    try {
      if (answer && (await this.#access.answer?.(approval.id, answer))) return
    } catch (error) {
      // It was settled meanwhile, or cannot be from here. Either way, the work's own status says so.
      if (!(error instanceof HostError)) throw error
    }
    this.#stages.set(approval.id, 'unanswered')
  }
}

interface FormResponse {
  action: 'accept' | 'decline' | 'cancel'
  content?: Record<string, unknown>
}

/** A wider rule would outlast the conversation, so it is for an operator's own tools. */
function scopesOffered({ scopes }: Approval): ('once' | 'session')[] {
  return scopes.filter((scope) => scope === 'once' || scope === 'session')
}

function formFor(approval: Approval): ElicitRequestFormParams {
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
function answerIn(approval: Approval, response: FormResponse): Answer | null {
  const { session_id } = approval
  if (response.action !== 'accept') return null
  if (response.content?.deny) return { decision: 'deny', scope: 'once', session_id }
  const scope = scopesOffered(approval).find((offered) => offered === (response.content?.scope ?? 'once'))
  return scope ? { decision: 'allow', scope, session_id } : null
}
