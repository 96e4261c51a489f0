import { setMaxListeners } from 'node:events'
import type { ServerContext } from '@modelcontextprotocol/server'
import { LRUCache } from 'lru-cache'
import type { Answer, Answered, Connection, SessionHandle } from '#sdk'
import { hasCode } from '#sdk/error-codes'
import { HostError } from '#sdk/errors'
import { Elicitations } from './elicitations.ts'
import type { MethodCall } from './method-call.ts'

/** How a transport reaches the host. */
export interface Access {
  /** It may start the host, so it is asked for only when a request needs one. */
  connection(): Promise<Connection>
  /** The name of the client's default session. */
  defaultName(): Promise<string>
  /** The default session may be one that an earlier client left work in. */
  resumes: boolean
  /** Passes on a person's answer. Absent where the client's word cannot be taken for a person's. */
  answer?(approvalId: string, answer: Answer): Promise<Answered>
  /** What "labhost approvals" needs, to find this host. */
  commandFlags(): Promise<string[]>
}

/** One `tools/call`. */
export interface ToolRequest {
  client: McpClientState
  request: ServerContext['mcpReq']
  /** How this client can put a question to its user: in a request from us, or by retrying its own. */
  asksBy: 'request' | 'retry' | null
}

/** What lasts between one client's requests, which the protocol itself does not keep. */
export class McpClientState {
  readonly access: Access
  /** Unfinished calls, and finished ones whose reply is not yet wholly read. */
  readonly calls = new LRUCache<string, MethodCall>({ max: 100 })
  readonly elicitations: Elicitations
  /** The sessions, beside the default one, whose artifacts are listed. */
  readonly usedSessions = new LRUCache<string, true>({ max: 20 })
  /** Set once the default session has been opened. */
  defaultId: string | undefined
  readonly #attachments = new Map<string, Promise<void>>()
  #presence = new AbortController()

  constructor(access: Access) {
    this.access = access
    this.elicitations = new Elicitations(access)
  }

  async session(idOrName?: string): Promise<SessionHandle> {
    const connection = await this.access.connection()
    const named = idOrName ? await resume(connection, idOrName) : undefined
    const session = named ?? (await connection.openSession({ name: await this.access.defaultName() }))
    if (named) this.usedSessions.set(session.id, true)
    else this.defaultId = session.id
    await this.#attach(connection, session.id)
    return session
  }

  /** Ends what the client was allowed for its sessions. If it comes back, it is asked afresh. */
  leave(): void {
    this.#presence.abort()
    this.#presence = new AbortController()
    this.#attachments.clear()
  }

  #attach(connection: Connection, id: string): Promise<void> {
    const forget = (): void => void this.#attachments.delete(id)
    // Each session listens. In Node 20, fetch fails on a signal whose limit is 0.
    setMaxListeners(Number.POSITIVE_INFINITY, this.#presence.signal)
    const attachment =
      this.#attachments.get(id) ?? connection.attach(id, { signal: this.#presence.signal, onLost: forget })
    this.#attachments.set(id, attachment)
    attachment.catch(forget)
    return attachment
  }
}

/** Models write "default" for the default session, which is what it means unless a session has that name. */
function resume(connection: Connection, idOrName: string): Promise<SessionHandle | undefined> {
  return connection.resumeSession(idOrName).catch((error) => {
    if (!hasCode(error, 'not_found')) throw error
    if (idOrName === 'default') return undefined
    const advice = 'Leave "session" out for the default one, or make it with open_session.'
    throw new HostError('not_found', `No session has the id or name "${idOrName}". ${advice}`)
  })
}
