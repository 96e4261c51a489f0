import { type Client, ProtocolError, type RequestOptions, SdkHttpError } from '@modelcontextprotocol/client'
import { untilAborted } from '#lib/abort'
import { type Call, HostError, type Session } from '#sdk'
import { Connection, noTimeout } from './connection.ts'
import type { Connector, Context } from './connectors.ts'
import { startDeadline } from './deadline.ts'
import { workspacePlaceholder } from './expand.ts'
import { explain } from './failures.ts'
import { openHttpChannel } from './http-channel.ts'
import { endpointOf, programOf } from './launch.ts'
import { StdioChannel } from './stdio-channel.ts'

export type Exchange<Result> = (client: Client, options: RequestOptions) => Promise<Result>

interface Pooled {
  key: string
  connection: Connection
  /** Completes "The server …". Sessions remember it, beyond the connection and the plugin's idle spells. */
  ending: { reason: string }
  users: number
  /** The next call starts afresh, while those in flight may still be answered. */
  isRetired?: boolean
  idleTimer?: NodeJS.Timeout
  allowIdle(): void
}

/** Starts servers when they are first used, and stops those that fail or fall idle. */
export class Pool {
  readonly #context: Context
  readonly #all = new Set<Pooled>()
  /** By key, the connection that a session used last. */
  readonly #endingsOf: (session: Session) => Map<string, Pooled['ending']>

  constructor(context: Context) {
    this.#context = context
    this.#endingsOf = context.sessionMemory('endings', () => new Map())
  }

  async use<Result>(connector: Connector, call: Call, seconds: number, exchange: Exchange<Result>): Promise<Result> {
    const reused = this.#current(keyOf(connector, call))
    const attempt = (): Promise<Result> => this.#attempt(connector, call, seconds, exchange)
    return attempt().catch((error) => {
      // This is how a server says that it has forgotten the connection, and has not run the request.
      if (reused && error.cause instanceof SdkHttpError && error.cause.status === 404) return attempt()
      throw error
    })
  }

  async close(): Promise<void> {
    await Promise.all([...this.#all].map((pooled) => this.#stop(pooled)))
  }

  async #attempt<Result>(connector: Connector, call: Call, seconds: number, ask: Exchange<Result>): Promise<Result> {
    call.signal.throwIfAborted()
    const key = keyOf(connector, call)
    const pooled = this.#current(key) ?? this.#start(key, connector, call)
    clearTimeout(pooled.idleTimer)
    pooled.users++
    const { connection } = pooled
    const deadline = startDeadline(seconds, [call.signal, connection.broken])
    const { signal } = deadline
    let restart: string | undefined
    try {
      const answer = connection.client.then((client) => {
        signal.throwIfAborted()
        restart = this.#announceRestart(connector, pooled, call)
        return ask(client, { signal, timeout: noTimeout, onprogress: deadline.extend })
      })
      return await untilAborted(signal, answer)
    } catch (error) {
      const isHealthy =
        !connection.broken.aborted && (call.signal.aborted || (error instanceof ProtocolError && !signal.aborted))
      if (!isHealthy) pooled.isRetired = true
      const failure = explain(connector.id, signal.reason ?? error, isHealthy ? '' : connection.log())
      // The lost state may be the cause, and a failed call gives its caller no notices.
      if (restart) failure.message += `\n${restart}`
      throw failure
    } finally {
      deadline.cancel()
      await this.#release(pooled)
    }
  }

  /** Tells a session that last used another connection, and returns what it was told. */
  #announceRestart({ id }: Connector, { key, ending }: Pooled, call: Call): string | undefined {
    const endings = this.#endingsOf(call.session)
    const last = endings.get(key) ?? ending
    endings.set(key, ending)
    if (last === ending) return undefined
    const message = `The MCP server "${id}" ${last.reason}, so this call began afresh. What earlier calls left in its memory is lost.`
    call.notice('server_restarted', message)
    return message
  }

  /** The connection that new calls may use. */
  #current(key: string): Pooled | undefined {
    return [...this.#all].find((each) => each.key === key && !each.isRetired && !each.connection.broken.aborted)
  }

  #start(key: string, connector: Connector, { session: { workspace } }: Call): Pooled {
    const { settings, secrets, egress, keepAlive } = this.#context
    const launch = { settings, secrets, workspace }
    try {
      const connection = new Connection(() =>
        connector.server.url
          ? openHttpChannel(endpointOf(connector, launch), egress)
          : new StdioChannel(programOf(connector, launch)),
      )
      const ending = { reason: 'had failed or dropped its connection' }
      const pooled = { key, connection, ending, users: 0, allowIdle: keepAlive() }
      connection.broken.addEventListener('abort', () => void (pooled.users === 0 && this.#stop(pooled)))
      this.#all.add(pooled)
      return pooled
    } catch (error) {
      throw explain(connector.id, error)
    }
  }

  async #release(pooled: Pooled): Promise<void> {
    if (--pooled.users > 0) return
    if (this.#current(pooled.key) !== pooled) return this.#stop(pooled)
    const { idleSeconds } = this.#context.options
    pooled.idleTimer = setTimeout(() => {
      pooled.ending.reason = `was stopped after ${idleSeconds} s with no calls`
      void this.#stop(pooled)
    }, idleSeconds * 1000).unref()
  }

  async #stop(pooled: Pooled): Promise<void> {
    clearTimeout(pooled.idleTimer)
    await pooled.connection.close(new HostError('unavailable', 'It was stopped.'))
    this.#all.delete(pooled)
    pooled.allowIdle()
  }
}

/** A server may keep state, so users never share one. */
function keyOf({ id, server }: Connector, { session }: Call): string {
  const isPerWorkspace = server.perWorkspace || workspacePlaceholder.test(JSON.stringify(server))
  return JSON.stringify([id, session.user, isPerWorkspace && session.workspace])
}
