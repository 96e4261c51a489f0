import { addAbortListener } from 'node:events'
import { type Client, ProtocolError, type RequestOptions, SdkHttpError } from '@modelcontextprotocol/client'
import { type Call, HostError, type PluginContext, type Session } from '#sdk'
import type { Connector } from './connectors.ts'
import { startDeadline } from './deadline.ts'
import { workspacePlaceholder } from './expand.ts'
import { explain } from './failures.ts'
import { openHttpChannel } from './http-channel.ts'
import { endpointOf, programOf } from './launch.ts'
import { Link, never } from './link.ts'
import type { Options } from './options.ts'
import { StdioChannel } from './stdio-channel.ts'

export type Exchange<Result> = (client: Client, options: RequestOptions) => Promise<Result>
type Context = Pick<
  PluginContext<Options>,
  'options' | 'settings' | 'secrets' | 'egress' | 'keepAlive' | 'sessionMemory'
>

/** What sessions remember of a link. It outlasts the link, and the plugin's idle spells. */
interface Life {
  /** Completes "The server …". */
  end: string
}

interface Held {
  key: string
  link: Link
  life: Life
  users: number
  idleTimer?: NodeJS.Timeout
  release(): void
}

const defaultSeconds = 60

/** Starts servers when they are first used, and stops those that fail or fall idle. */
export class Pool {
  readonly #context: Context
  /** The links that new calls may use. */
  readonly #current = new Map<string, Held>()
  /** Those too that still serve an earlier call, or are closing. */
  readonly #all = new Set<Held>()
  /** By key, the link that a session used last. */
  readonly #livesOf: (session: Session) => Map<string, Life>

  constructor(context: Context) {
    this.#context = context
    this.#livesOf = context.sessionMemory('lives', () => new Map())
  }

  async use<Result>(
    connector: Connector,
    call: Call,
    seconds: number | undefined,
    exchange: Exchange<Result>,
  ): Promise<Result> {
    const isReused = this.#current.has(keyOf(connector, call))
    const attempt = (): Promise<Result> =>
      this.#attempt(connector, call, seconds ?? connector.server.timeoutSeconds ?? defaultSeconds, exchange)
    return attempt().catch((error) => {
      // This is how a server says that it has forgotten the connection, and has not run the request.
      if (isReused && error.cause instanceof SdkHttpError && error.cause.status === 404) return attempt()
      throw error
    })
  }

  async close(): Promise<void> {
    await Promise.all([...this.#all].map((held) => this.#stop(held)))
  }

  async #attempt<Result>(
    connector: Connector,
    call: Call,
    seconds: number,
    exchange: Exchange<Result>,
  ): Promise<Result> {
    call.signal.throwIfAborted()
    const held = this.#hold(connector, call)
    const { link } = held
    const ending = new AbortController()
    const { signal } = ending
    const deadline = startDeadline(seconds, (reason) => ending.abort(reason))
    // Not AbortSignal.any, with which a link would hold on to every call that it has served.
    const listeners = [call.signal, link.broken].map((cause) =>
      addAbortListener(cause, () => ending.abort(cause.reason)),
    )
    let restart: string | undefined
    try {
      const answer = link.client.then((client) => {
        signal.throwIfAborted()
        restart = this.#announceRestart(connector, held, call)
        return exchange(client, { signal, timeout: never, onprogress: deadline.extend })
      })
      return await new Promise((resolve, reject) => {
        addAbortListener(signal, () => reject(signal.reason))
        answer.then(resolve, reject)
      })
    } catch (error) {
      const isHealthy =
        !link.broken.aborted && (call.signal.aborted || (error instanceof ProtocolError && !signal.aborted))
      if (!isHealthy) this.#retire(held)
      const failure = explain(connector.id, signal.reason ?? error, isHealthy ? '' : link.log())
      // The lost state may be the cause, and a failed call gives its caller no notices.
      if (restart) failure.message += `\n${restart}`
      throw failure
    } finally {
      deadline.cancel()
      for (const listener of listeners) listener[Symbol.dispose]()
      await this.#letGo(held)
    }
  }

  /** Tells a session that last used another link, and returns what it was told. */
  #announceRestart({ id }: Connector, { key, life }: Held, call: Call): string | undefined {
    const lives = this.#livesOf(call.session)
    const last = lives.get(key) ?? life
    lives.set(key, life)
    if (last === life) return undefined
    const message = `The MCP server "${id}" ${last.end}, so this call began afresh. What earlier calls left in its memory is lost.`
    call.notice('server_restarted', message)
    return message
  }

  #hold(connector: Connector, call: Call): Held {
    const key = keyOf(connector, call)
    const held = this.#current.get(key) ?? this.#start(key, connector, call)
    clearTimeout(held.idleTimer)
    held.users++
    return held
  }

  #start(key: string, connector: Connector, { session: { workspace } }: Call): Held {
    const { settings, secrets, egress, keepAlive } = this.#context
    const surroundings = { settings, secrets, workspace }
    try {
      const link = new Link(() =>
        connector.server.url
          ? openHttpChannel(endpointOf(connector, surroundings), egress)
          : new StdioChannel(programOf(connector, surroundings)),
      )
      const held = { key, link, life: { end: 'had failed or dropped its connection' }, users: 0, release: keepAlive() }
      link.broken.addEventListener('abort', () => void (held.users === 0 ? this.#stop(held) : this.#retire(held)))
      this.#current.set(key, held)
      this.#all.add(held)
      return held
    } catch (error) {
      throw explain(connector.id, error)
    }
  }

  async #letGo(held: Held): Promise<void> {
    if (--held.users > 0) return
    if (this.#current.get(held.key) !== held) return this.#stop(held)
    const { idleSeconds } = this.#context.options
    held.idleTimer = setTimeout(() => {
      held.life.end = `was stopped after ${idleSeconds} s with no calls`
      void this.#stop(held)
    }, idleSeconds * 1000).unref()
  }

  /** The next call starts afresh, while those in flight may still be answered. */
  #retire(held: Held): void {
    if (this.#current.get(held.key) === held) this.#current.delete(held.key)
  }

  async #stop(held: Held): Promise<void> {
    this.#retire(held)
    clearTimeout(held.idleTimer)
    await held.link.close(new HostError('unavailable', 'It was stopped.'))
    this.#all.delete(held)
    held.release()
  }
}

/** A server may keep state, so users never share one. */
function keyOf({ id, server }: Connector, { session }: Call): string {
  const isPerWorkspace = server.perWorkspace || workspacePlaceholder.test(JSON.stringify(server))
  return JSON.stringify([id, session.user, isPerWorkspace && session.workspace])
}
