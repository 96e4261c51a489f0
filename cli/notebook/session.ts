import { basename, relative, resolve } from 'node:path'
import { isWithin, realPath } from '#lib/paths'
import { clip } from '#lib/wording'
import { type Answer, type Approval, type Notice, type Session, type SessionRequest, workspaceOf } from '#sdk'
import { nullIf } from '#sdk/error-codes'
import { HostError } from '#sdk/errors'
import { handleOf } from '../../app/connection.ts'
import { engineOf, type Host, originOf } from '../../app/host.ts'
import { localOperator } from '../../core/identity/team.ts'
import type { LiveMessage } from '../../plugins/kernel/contract.ts'
import { release } from '../connect.ts'

interface Attached {
  session: Session
  presence: AbortController
}

/** The session that a notebook works in: its own, or one that it has joined. */
export class NotebookSession {
  /** What the notebook's next cell should hear. */
  readonly notices: Notice[] = []
  readonly #host: Host
  readonly #place: SessionRequest
  readonly #onMessage: (message: LiveMessage) => void
  #current?: Attached
  #own?: Promise<Attached>

  constructor(host: Host, place: SessionRequest, onMessage: (message: LiveMessage) => void) {
    this.#place = place
    this.#host = host
    this.#onMessage = onMessage
  }

  /** Aborts when no more messages will come from the session that the last call went to. */
  get lost(): AbortSignal {
    return this.#current?.presence.signal ?? AbortSignal.abort()
  }

  /** `attended` says that the notebook can put an approval to its person. */
  async call<Result>(method: string, input: object, attended = false): Promise<Result> {
    const { session } = await this.#attached()
    const caller = { ...originOf(this.#host), session, frameId: session.id, terms: { attended } }
    return handleOf(engineOf(this.#host), caller).call<Result>(method, input)
  }

  async approvals(): Promise<Approval[]> {
    return (await this.#host.listApprovals()).filter(({ session_id }) => session_id === this.#current?.session.id)
  }

  async answer(id: string, answer: Answer): Promise<void> {
    await this.#host.answerApproval(id, answer)
  }

  /** Returns what to tell the person. */
  async join(idOrName: string): Promise<string> {
    const before = await this.#attached()
    const { session } = engineOf(this.#host).sessions.reach(localOperator, idOrName)
    if (session.id !== before.session.id) {
      this.#current = await this.#attach(session, false)
      before.presence.abort()
    }
    return `This notebook now runs in the session ${session.name ?? session.id}, in ${workspaceOf(session)}, until it restarts.`
  }

  async listLive(): Promise<string> {
    const { session } = await this.#attached()
    const others = (await this.#host.listSessions()).filter(({ id, owner }) => owner && id !== session.id)
    const lines = others.map(({ id, name, workspace }) => `%join ${name ?? id}  # in ${workspace}`)
    const here = `This notebook runs in the session ${session.name ?? session.id}.`
    return [here, lines.length > 0 ? 'To join a live one, run its line:' : 'No other is live.', ...lines].join('\n')
  }

  /** Jupyter restarts a kernel by replacing its process, which does not end one that others or a target are keeping. */
  async restartIfKept(): Promise<void> {
    const { guests, sessions } = engineOf(this.#host)
    const own = await this.#ownIfCurrent()
    if (own && (own.remote?.paths || guests.areHere || !sessions.held(own.id))) await this.call('kernel.restart', {})
  }

  /** Frees what its own session has on a target. */
  async release(): Promise<void> {
    if ((await this.#ownIfCurrent())?.remote?.paths)
      await release({ call: (method) => this.call(method, {}) }, this.#host)
  }

  leave(): void {
    this.#current?.presence.abort()
  }

  async #ownIfCurrent(): Promise<Session | undefined> {
    const own = (await this.#own)?.session
    return own?.id === this.#current?.session.id ? own : undefined
  }

  async #attached(): Promise<Attached> {
    this.#own ??= this.#openOwn()
    this.#current ??= await this.#own
    if (this.#current.presence.signal.aborted) this.#current = await this.#attach(this.#current.session, false)
    return this.#current
  }

  /** It is named after the notebook's file, so that it is the same one tomorrow. A second run gets one of its own. */
  async #openOwn(): Promise<Attached> {
    const { sessions, settings } = engineOf(this.#host)
    const [file, place] = [nameOfNotebook(settings.workspace, settings.env.JPY_SESSION_NAME), this.#place]
    const name = file && place.target ? clip(`${place.target}: ${file}`, 200) : file
    const named =
      name && (await this.#attach(sessions.open(localOperator, { name, ...place }), true).catch(nullIf('conflict')))
    const own = named || (await this.#attach(sessions.open(localOperator, place), false))
    if (!place.target && own.session.workspace !== realPath(process.cwd()))
      this.notices.push({ kind: 'workspace', message: `Cells run in ${own.session.workspace}.` })
    return own
  }

  async #attach(session: Session, isAlone: boolean): Promise<Attached> {
    const presence = new AbortController()
    const send = (message: object): void => this.#onMessage(message as LiveMessage)
    const attachment = { ...originOf(this.#host), left: presence.signal, send, isAlone }
    const lose = (): void => presence.abort(new HostError('unavailable', 'The process that held the session has gone.'))
    await engineOf(this.#host).router.attach(localOperator, session.id, attachment, lose)
    return { session, presence }
  }
}

function nameOfNotebook(workspace: string | null, given: string | undefined): string | undefined {
  if (!given?.trim()) return undefined
  // Older servers give a path from their own root, and all start the kernel in the notebook's folder.
  const [path, root] = [realPath(resolve(basename(given))), workspace && realPath(workspace)]
  return clip(root && isWithin(path, root) ? relative(root, path) : path, 200)
}
