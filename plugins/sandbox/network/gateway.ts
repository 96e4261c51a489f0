import type { Socket } from 'node:net'
import type { Call, Caller, Environment, Failure, Frame, Notice, PluginContext, Session } from '#sdk'
import type { Backend } from '../backend.ts'
import type { Options } from '../options.ts'
import { Listeners, type Opened } from './listeners.ts'
import { connect, Permitted } from './method.ts'
import { connectionFailed, noRoute, noRouteIn, stillWaiting } from './notices.ts'
import type { Attempt, ConnectionHandler } from './proxy.ts'
import { isLoopback, kernelReach } from './reach.ts'

type Context = Pick<PluginContext<Options>, 'host' | 'options' | 'settings'>

/** Who a connection that comes now is from. */
type CallerOf = (origin?: string) => Caller | undefined

/** A connection that is not open yet. */
interface Pending extends Attempt {
  cancel: AbortController
  isAsking: boolean
  isCellOver: boolean
}

const maxAnnounced = 50

/** A sandboxed process's one way out. Each connection is a call of `web_connect`, so policy and the audit see it. */
export class Gateway implements ConnectionHandler {
  /** The operator has given the project the machine's own network. */
  readonly isBypassed: boolean
  readonly #caller: CallerOf
  readonly #mayConnect: boolean
  readonly #host: PluginContext['host']
  readonly #origins: readonly string[]
  readonly listeners = new Listeners(this)
  readonly #pending = new Set<Pending>()
  readonly #announced = new Set<string>()
  #hasExplained = false

  constructor({ host, options, settings }: Context, session: Session, frame: Frame, caller: CallerOf) {
    this.#mayConnect = frame.can('web') || frame.can('network')
    this.isBypassed = this.#mayConnect && settings.egress.machineNetwork.includes(session.project)
    this.#host = host
    this.#caller = caller
    this.#origins = [...settings.egress.origins, ...kernelReach(options, settings).origins]
  }

  /** For a package manager. Whoever may install may reach the indexes, even a child agent with no web. */
  static forInstall(
    context: Context,
    { session, frame, caller, actionId, notice }: Pick<Call, 'session' | 'frame' | 'caller' | 'actionId' | 'notice'>,
  ): Gateway {
    const indexes = kernelReach(context.options, context.settings).origins
    const onNotice = ({ kind, message }: Notice): void => notice(kind, message)
    const callerOf = (origin = ''): Caller => ({ ...caller, actionId, onNotice, asHost: indexes.includes(origin) })
    return new Gateway(context, session, frame, callerOf)
  }

  open(kind: Backend['kind'], scratch: string): Promise<Opened> {
    return kind === 'bubblewrap'
      ? this.listeners.openInNamespace(scratch, this.#origins, this.#mayConnect)
      : this.listeners.openOnSharedLoopback()
  }

  openRemotely(login: string | undefined): Environment {
    return this.listeners.openRemotely(this.#origins, login)
  }

  async attempt(attempt: Attempt): Promise<Failure | undefined> {
    const { origin, client, open } = attempt
    const caller = this.#caller(origin)
    if (!caller) return { code: 'unavailable', message: 'The kernel has no session yet.' }
    const pending = { ...attempt, cancel: new AbortController(), isAsking: false, isCellOver: !caller.actionId }
    const { signal } = pending.cancel
    const onWait = (approvalId: string): (() => void) => {
      const resumers = [caller.onWait?.(approvalId), attempt.onWait?.()]
      pending.isAsking = true
      return () => {
        pending.isAsking = false
        for (const resume of resumers) resume?.()
      }
    }
    this.#pending.add(pending)
    client.once('close', () => this.#dropAbandoned())
    // With no generation, since the tape would take a refusal for that of a call in the cell's code.
    const asCaller = { ...caller, generation: undefined, via: new Permitted(open), signal, onWait }
    const outcome = await this.#host.dispatch(asCaller, connect.name, { origin })
    this.#pending.delete(pending)
    this.#announce(caller, origin, 'error' in outcome ? outcome.error.code : 'ok')
    if (!('error' in outcome)) return undefined
    if (!signal.aborted) this.#tell(connectionFailed(origin, outcome.error))
    return outcome.error
  }

  async ownServer({ hostname, port }: URL): Promise<Socket | undefined> {
    return isLoopback(hostname) && port ? this.listeners.connectInside(Number(port)) : undefined
  }

  originOf(authority: string): string {
    const plain = new URL(`http://${authority}`).origin
    return this.#origins.includes(plain) ? plain : new URL(`https://${authority}`).origin
  }

  onFailed(host: string, port: string): void {
    this.#tell(noRoute(host, port))
  }

  /** Says what the cell should know of connections that did not work. */
  endCell(lastLines: readonly string[]): void {
    for (const pending of this.#pending) {
      if (pending.isAsking && !pending.isCellOver) this.#tell(stillWaiting(pending.origin))
      pending.isCellOver = true
    }
    this.#dropAbandoned()
    const notice = this.listeners.areOpen && !this.#hasExplained && noRouteIn(lastLines.join('\n'))
    if (notice) this.#tell(notice)
    this.#hasExplained = false
    this.#announced.clear()
  }

  /** Frees the threads and subprocesses that wait for a connection. */
  cancelAttempts(): void {
    const waiting = [...this.#pending]
    // Later, so that the main thread meets the interrupt before a failed connection.
    setTimeout(() => {
      for (const { cancel } of waiting) cancel.abort()
    }, 200).unref()
  }

  close(): void {
    for (const { cancel } of this.#pending) cancel.abort()
    this.listeners.close()
  }

  /** A program that times out often tries again, so its request stands for as long as its cell runs. */
  #dropAbandoned(): void {
    for (const { isCellOver, client, cancel } of this.#pending) if (isCellOver && client.destroyed) cancel.abort()
  }

  /** Once for each cell. The audit has every connection. */
  #announce({ session, actionId }: Caller, origin: string, outcome: string): void {
    const key = `${origin} ${outcome}`
    if (!actionId || this.#announced.has(key) || this.#announced.size >= maxAnnounced) return
    this.#announced.add(key)
    this.#host.emit(session, 'connection', { action_id: actionId, origin, outcome })
  }

  #tell(notice: Notice): void {
    this.#hasExplained = true
    this.#caller()?.onNotice?.(notice)
  }
}
