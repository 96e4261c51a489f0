import { addAbortListener, once } from 'node:events'
import { createConnection } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { waitAtMost } from '#lib/abort'
import { type Caller, type HostAccess, HostError, type Outcome, type Principal, type Settings, unwrap } from '#sdk'
import type { Terms } from '../../sdk/call.ts'
import { toFailure } from '../../sdk/errors.ts'
import { hostIsStopping } from '../dispatch/workload.ts'
import type { Registry } from '../plugins/registry.ts'
import type { RuleBook } from '../policy/rule-book.ts'
import type { Attachment } from '../sessions/attachments.ts'
import type { Processes } from '../sessions/processes.ts'
import type { Sessions } from '../sessions/sessions.ts'
import { Link, type Reply, type Request, withShortPath } from './link.ts'

interface Parts extends Pick<HostAccess, 'dispatch'> {
  sessions: Sessions
  processes: Processes
  registry: Registry
  rules: RuleBook
  settings: Settings
  stopping: AbortSignal
}

type OwnerLink = Link<Reply, Request>

interface Exchange {
  signal?: AbortSignal
  onReply?(reply: Reply): void
}

/** An owner that is stopping releases its sessions well within this. */
const patienceSeconds = 10
/** How long a process that has run code in another's session, and is not attached, counts as still there. */
const stayMs = 30 * 60_000

/** Takes what a surface asks of a session to the process that holds it, which is this one if no other does. */
export class Router {
  readonly #parts: Parts
  readonly #links = new Set<OwnerLink>()
  /** By session. */
  readonly #stays = new Map<string, NodeJS.Timeout>()

  constructor(parts: Parts) {
    this.#parts = parts
  }

  /** `who` must be able to reach the session. It never rejects. */
  async call(who: Principal, caller: Caller, method: string, input: unknown): Promise<Outcome> {
    const { dispatch, sessions, registry, stopping } = this.#parts
    const { session, surface, principal, clientId, signal, onNotice } = caller
    try {
      // A stopped host has no store to ask, and its dispatcher says that it has stopped.
      if (stopping.aborted || !sessions.reach(who, session.id).owner) return await dispatch(caller, method, input)
      const guest = { surface, principal, clientId, terms: { ...this.#terms(), ...caller.terms } }
      const request = { type: 'call', session: session.id, guest, method, input, hearsNotices: !!onNotice } as const
      const onReply = (reply: Reply): void => void (reply.type === 'notice' && onNotice?.(reply.notice))
      this.#stays.get(session.id)?.refresh()
      if (registry.methods.get(method)?.method.policy.effect === 'execute') await this.#stay(who, session.id)
      const answer = await this.#ask(who, request, { signal, onReply })
      answer?.link.close()
      return answer?.outcome ?? (await dispatch(caller, method, input))
    } catch (error) {
      const cancelled = new HostError('failed', `${method} was cancelled by its caller.`)
      return { error: toFailure(signal?.aborted ? cancelled : error, 'internal') }
    }
  }

  /** `onLost` hears that the owner has gone, which ended the attachment. */
  async attach(who: Principal, idOrName: string, attachment: Attachment, onLost?: () => void): Promise<void> {
    const { sessions } = this.#parts
    const { surface, clientId, send, left, isAlone = false } = attachment
    const { session, owner } = sessions.reach(who, idOrName)
    const request = { type: 'attach', session: session.id, surface, clientId, listens: !!send, isAlone } as const
    const onReply = (reply: Reply): void => void (reply.type === 'message' && send?.(reply.message))
    const answer = owner && (await this.#ask(who, request, { signal: left, onReply }))
    if (!answer) return sessions.attach(who, session.id, attachment)
    if ('error' in answer.outcome) answer.link.close()
    unwrap(answer.outcome)
    addAbortListener(answer.link.closed, () => void (left.aborted || onLost?.()))
  }

  async delete(who: Principal, idOrName: string): Promise<void> {
    const { sessions } = this.#parts
    const { id, owner } = sessions.summary(who, idOrName)
    const answer = owner && (await this.#ask(who, { type: 'delete', session: id }))
    if (!answer) return sessions.delete(who, id)
    answer.link.close()
    unwrap(answer.outcome)
  }

  close(): void {
    for (const link of this.#links) link.close()
  }

  #terms(): Terms {
    const { attended, unattendedApproval, sandbox, ownCode, egress } = this.#parts.settings
    return { attended, unattendedApproval, sandbox, ownCode, egress, rules: this.#parts.rules.configured }
  }

  /** The console and HTTP clients come and go with each request, and still mean to keep their variables. */
  async #stay(who: Principal, session: string): Promise<void> {
    if (this.#stays.has(session)) return
    const { link } = (await this.#ask(who, { type: 'stay', session })) ?? {}
    if (!link || this.#stays.has(session)) return link?.close()
    const timer = setTimeout(() => link.close(), stayMs).unref()
    this.#stays.set(session, timer)
    link.unref()
    addAbortListener(link.closed, () => {
      clearTimeout(timer)
      this.#stays.delete(session)
    })
  }

  /** Undefined if the session is this process's, or has become so. */
  async #ask(
    who: Principal,
    request: Request,
    exchange: Exchange = {},
  ): Promise<{ outcome: Outcome; link: OwnerLink } | undefined> {
    const { sessions, processes, stopping } = this.#parts
    const deadline = performance.now() + patienceSeconds * 1000
    for (;;) {
      if (stopping.aborted) throw hostIsStopping()
      const { owner } = sessions.reach(who, request.session)
      if (!owner) return undefined
      const description = processes.describe(owner)
      if (performance.now() > deadline) {
        const remedy = 'Resume or stop that process, or open another session.'
        throw new HostError(
          'conflict',
          `Session ${request.session} is in use by ${description}, which does not answer. ${remedy}`,
        )
      }
      const link = await this.#connect(owner)
      const reply = link && (await answerOn(link, request, exchange))
      if (link && reply?.type === 'outcome') return { outcome: reply.outcome, link }
      link?.close()
      if (link && !reply) {
        const message = `${description} held the session, and stopped before it answered. The work may have begun.`
        throw new HostError('unavailable', message)
      }
      await sleep(50, undefined, { signal: exchange.signal })
    }
  }

  async #connect(owner: string): Promise<OwnerLink | undefined> {
    const link: OwnerLink = new Link(withShortPath(this.#parts.processes.socketOf(owner), createConnection))
    this.#links.add(link)
    addAbortListener(link.closed, () => this.#links.delete(link))
    const greeted = new Promise((resolve) => {
      link.onMessage = resolve
    })
    if (await waitAtMost(Promise.race([greeted, once(link.closed, 'abort').then(() => {})]), patienceSeconds))
      return link
    link.close()
    return undefined
  }
}

/** Undefined if the link closes first. */
function answerOn(link: OwnerLink, request: Request, { signal, onReply }: Exchange): Promise<Reply | undefined> {
  return new Promise((resolve) => {
    const cancelling = signal && addAbortListener(signal, () => link.close())
    addAbortListener(link.closed, () => {
      cancelling?.[Symbol.dispose]()
      resolve(undefined)
    })
    link.onMessage = (reply) => (reply.type === 'outcome' || reply.type === 'not_mine' ? resolve : onReply)?.(reply)
    if (!signal?.aborted) link.send(request)
  })
}
