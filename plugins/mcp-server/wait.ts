import type { CallToolResult, InputRequiredResult } from '@modelcontextprotocol/server'
import { clip } from '#lib/wording'
import type { Approval, Notice } from '#sdk'
import { HostError, toFailure } from '#sdk/errors'
import type { McpClientState, ToolRequest } from './client-state.ts'
import { limits } from './limits.ts'
import { getCellHint, type Operation, type Page, type Unfinished } from './operation.ts'

export type Reply = CallToolResult | InputRequiredResult

export interface Waiting extends Page {
  /** Seconds. */
  wait: number
  /** This request began the work, so cancelling it stops the work. */
  isOwner: boolean
}

/** A request that has gone back to the client with a question. */
export interface PausedRequest {
  operation: Operation
  waiting: Waiting
  approval: Approval
  retries: number
}

/** The official clients give up on a request after ten. */
const maxRetries = 8
const lookSeconds = { first: 0.1, slowest: 2 }

/** Waits for the work to end, for a person to be needed, or for the client's patience to run out. */
export async function waitFor(
  operation: Operation,
  waiting: Waiting,
  toolRequest: ToolRequest,
  retries = 0,
): Promise<Reply> {
  const { client, request, asksBy } = toolRequest
  const { elicitations } = client
  const began = performance.now()
  const elapsed = (): number => (performance.now() - began) / 1000
  // Nobody is left to hear of a failure.
  const stop = (): void => void (waiting.isOwner && operation.stop().catch(() => {}))
  request.signal.addEventListener('abort', stop)
  if (request.signal.aborted) stop()

  try {
    for (let look = lookSeconds.first; ; look = Math.min(look * 2, lookSeconds.slowest)) {
      const hasEnded = await operation.advance(Math.max(0, Math.min(look, waiting.wait - elapsed())))
      const pending = hasEnded && !elicitations.hasOpenForms ? [] : await pendingApprovals(client)
      if (hasEnded) return operation.reply(waiting)
      request.signal.throwIfAborted()

      const approvals = pending.filter((each) => each.session_id === operation.session.id && operation.waitsFor(each))
      for (const approval of approvals.filter((each) => elicitations.isUnasked(each))) {
        look = lookSeconds.first
        if (asksBy === 'request') elicitations.askByRequest(approval, request)
        if (asksBy === 'retry' && retries < maxRetries)
          return elicitations.askByRetry({ operation, waiting, approval, retries })
      }
      if (approvals.some((each) => elicitations.isNews(each)) || elapsed() >= waiting.wait) {
        return operation.reply(waiting, await explain(operation, approvals, toolRequest))
      }
      const progressToken = request._meta?.progressToken
      if (progressToken === undefined) continue
      const params = { progressToken, progress: elapsed(), message: operation.progress() }
      await request.notify({ method: 'notifications/progress', params })
    }
  } catch (error) {
    const { code, message } = toFailure(error, 'failed')
    throw new HostError(code, `${message} Before you send it again, see whether it ran: ${getCellHint(operation)}`)
  } finally {
    request.signal.removeEventListener('abort', stop)
  }
}

/** A retry carries the same arguments as the first request, which must not start the work again. */
export async function resume(state: string, toolRequest: ToolRequest): Promise<Reply> {
  const pause = await toolRequest.client.elicitations.takeRetry(state, toolRequest.request.inputResponses)
  if (pause) return waitFor(pause.operation, pause.waiting, toolRequest, pause.retries + 1)
  throw new HostError('not_found', 'That question is no longer open, and nothing was run again. Look with get_cell.')
}

async function pendingApprovals({ access, elicitations }: McpClientState): Promise<Approval[]> {
  const pending = await (await access.connection()).listApprovals()
  elicitations.closeFormsExcept(pending)
  return pending
}

async function explain(
  operation: Operation,
  approvals: Approval[],
  { client, asksBy }: ToolRequest,
): Promise<Unfinished> {
  const { elicitations } = client
  const flags = (await client.access.commandFlags()).map(shellWord)
  const shown = approvals
    .toSorted((a, b) => Number(elicitations.isNews(b)) - Number(elicitations.isNews(a)))
    .slice(0, limits.approvals)
  const notices = shown.map((approval): Notice => {
    const form = elicitations.wasLeftUnanswered(approval)
      ? ' The form for it came back with no answer, perhaps unseen. If the user has refused, use interrupt.'
      : ''
    // Where the retries ran out, the next request asks.
    if (!(asksBy && elicitations.isUnasked(approval))) elicitations.markTold(approval)
    const command = ['labhost approvals allow', approval.id, ...flags].join(' ')
    return {
      kind: 'awaiting_approval',
      message: `A person must approve ${clip(approval.title, 300)}.${form} Ask the user to run this in a terminal of their own, or the same with "deny": ${command}`,
    }
  })
  const goOn = `This has not finished. Do not send it again: wait for it with ${getCellHint(operation)}`
  return {
    approvals: shown.map(({ id, method, target }) => ({ id, method, target: clip(target, 200) })),
    notices: [...notices, { kind: 'unfinished', message: goOn }],
  }
}

function shellWord(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`
}
