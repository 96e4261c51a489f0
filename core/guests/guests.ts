import { addAbortListener, once } from 'node:events'
import { chmodSync } from 'node:fs'
import { createServer } from 'node:net'
import { type Caller, type HostAccess, messageOf, type Notice, type Outcome, type Session } from '#sdk'
import { toFailure } from '../../sdk/errors.ts'
import { localOperator } from '../identity/team.ts'
import type { Log } from '../log.ts'
import type { Registry } from '../plugins/registry.ts'
import type { RuleBook } from '../policy/rule-book.ts'
import type { Processes } from '../sessions/processes.ts'
import type { Sessions } from '../sessions/sessions.ts'
import { Link, type Reply, type Request, withShortPath } from './link.ts'

interface Parts extends Pick<HostAccess, 'dispatch'> {
  sessions: Sessions
  processes: Processes
  registry: Registry
  rules: RuleBook
  log: Log
}

type GuestLink = Link<Request, Reply>

/** Serves the other processes that work in this one's sessions. */
export class Guests {
  readonly #parts: Parts
  readonly #server = createServer((socket) => this.#greet(new Link(socket.unref())))
  readonly #links = new Set<GuestLink>()

  constructor(parts: Parts) {
    const { processes, log } = parts
    const path = processes.socketOf(processes.self)
    this.#parts = parts
    // Some network file systems hold no sockets. Other processes are then told who has the session.
    this.#server.on('error', (error) => log(`Other processes cannot join: ${messageOf(error)}`, { level: 'info' }))
    withShortPath(path, (short) => this.#server.listen({ path: short, exclusive: true }).unref())
    if (this.#server.listening) chmodSync(path, 0o600)
  }

  get areHere(): boolean {
    return this.#links.size > 0
  }

  async untilGone(): Promise<void> {
    // Their connections alone would not keep this process running.
    this.#server.ref()
    for (const link of this.#links) await once(link.closed, 'abort')
    this.#server.unref()
  }

  /** Those who come later wait for the sessions to be released, and then take them over. */
  stopAdmitting(): void {
    this.#server.close()
  }

  close(): void {
    for (const link of this.#links) link.close()
  }

  #greet(link: GuestLink): void {
    this.#links.add(link)
    addAbortListener(link.closed, () => this.#links.delete(link))
    link.onMessage = async (request) => {
      link.onMessage = () => {}
      const session = this.#parts.sessions.held(request.session)
      if (!session) return link.send({ type: 'not_mine' })
      const outcome = await this.#serve(session, request, link).catch((error) => ({
        error: toFailure(error, 'internal'),
      }))
      link.send({ type: 'outcome', outcome })
    }
    link.send({ type: 'ready' })
  }

  /** The guest's own process has checked that its caller may reach the session. */
  async #serve(session: Session, request: Request, link: GuestLink): Promise<Outcome> {
    const { sessions, registry, rules, dispatch } = this.#parts
    if (request.type === 'call') {
      const { guest, method, input, hearsNotices } = request
      if (registry.methods.get(method)?.method.policy.effect === 'execute') rules.bindSharedCode(session, guest.terms)
      const onNotice = hearsNotices ? (notice: Notice): void => link.send({ type: 'notice', notice }) : undefined
      const caller: Caller = { ...guest, session, frameId: session.id, signal: link.closed, onNotice }
      return dispatch(caller, method, input)
    }
    if (request.type === 'attach') {
      const send = request.listens ? (message: object): void => link.send({ type: 'message', message }) : undefined
      sessions.attach(localOperator, session.id, { ...request, send, left: link.closed })
    }
    if (request.type === 'delete') await sessions.delete(localOperator, session.id)
    return { result: null }
  }
}
