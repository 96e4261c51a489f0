import { setTimeout as sleep } from 'node:timers/promises'
import type { CallToolResult } from '@modelcontextprotocol/server'
import type { LRUCache } from 'lru-cache'
import { newId } from '#lib/ids'
import { stringifyJson } from '#lib/json'
import type { Approval, Failure, Notice, Outcome, SessionHandle } from '#sdk'
import { toFailure } from '#sdk/errors'
import { excerpt } from './excerpt.ts'
import { getCellHint, type Operation, type Page, type Unfinished } from './operation.ts'
import { failure, inToolTerms, structured } from './replies.ts'

interface Request {
  session: SessionHandle
  method: string
  input: object
  /** The approvals that were pending before the call was made. */
  earlier: Approval[]
}

/** A call that may outlast the request that made it. It stays in `calls` while there is more to hear of it. */
export class MethodCall implements Operation {
  readonly id = newId('call')
  readonly session: SessionHandle
  readonly #request: Request
  readonly #calls: LRUCache<string, MethodCall>
  readonly #stop = new AbortController()
  readonly #ended: Promise<void>
  readonly #notices: Notice[] = []
  #outcome?: Outcome

  constructor(request: Request, calls: LRUCache<string, MethodCall>) {
    const { session, method, input } = request
    this.session = session
    this.#request = request
    this.#calls = calls.set(this.id, this)
    this.#ended = session
      .call(method, input, {
        signal: this.#stop.signal,
        onNotice: ({ kind, message }) => this.#notices.push({ kind, message: inToolTerms(message) }),
      })
      .then(
        (result): Outcome => ({ result }),
        async (error): Promise<Outcome> => ({ error: await explain(toFailure(error, 'failed'), request) }),
      )
      .then((outcome) => {
        this.#outcome = outcome
      })
  }

  async advance(seconds: number): Promise<boolean> {
    await Promise.race([this.#ended, sleep(seconds * 1000, undefined, { ref: false })])
    return this.#outcome !== undefined
  }

  /** A connection does not tell a call its id, so this goes by elimination. A method may ask through another. */
  waitsFor({ id, action_id, method }: Approval): boolean {
    const own = this.#request
    if (own.earlier.some((approval) => approval.id === id)) return false
    if (action_id.startsWith('cell_')) return own.method.startsWith('kernel.')
    const isMadeBy = (call: MethodCall): boolean => !call.#outcome && call.#request.method === method
    return isMadeBy(this) || ![...this.#calls.values()].some(isMadeBy)
  }

  progress(): string {
    return `running ${this.#request.method}`
  }

  /** Says whether there was anything to stop. */
  async stop(): Promise<boolean> {
    const wasRunning = !this.#outcome
    this.#stop.abort()
    await this.#ended
    return wasRunning
  }

  reply(page: Page, unfinished?: Unfinished): CallToolResult {
    const place = { cell_id: this.id, session: this.session.id }
    if (!this.#outcome) {
      const status = unfinished?.approvals.length ? 'awaiting_approval' : 'running'
      return structured({ status, ...place, ...unfinished })
    }
    if ('error' in this.#outcome) {
      this.#calls.delete(this.id)
      return failure(this.#outcome.error)
    }
    // First, so that they are on the first page of a long result.
    const told = this.#notices.length > 0 ? { notices: this.#notices, ...this.#outcome } : this.#outcome
    const whole = stringifyJson(told)
    const { text, isCut, next_offset } = excerpt(whole, page.offset, (offset) => getCellHint(this, { offset }))
    if (isCut) {
      return { content: [{ type: 'text', text }], structuredContent: { ...place, truncated: true, next_offset, text } }
    }
    this.#calls.delete(this.id)
    return structured(told)
  }
}

/** A search lists some functions that are no methods. */
async function explain(error: Failure, { session, method }: Request): Promise<Failure> {
  if (error.code !== 'unknown_method') return error
  const listed = await session.call<{ cell_functions: string[] }>('capabilities').catch(() => undefined)
  const message = `host.${method} exists only in a cell. Call it with the tool run_cell.`
  return listed?.cell_functions.includes(method) ? { ...error, message } : error
}
