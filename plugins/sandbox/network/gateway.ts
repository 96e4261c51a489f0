import type { Socket } from 'node:net'
import type { Call, Caller, Failure, Notice, PluginContext } from '#sdk'
import type { Output } from '../../kernel/contract.ts'
import type { Options } from '../../kernel/options.ts'
import type { Sandbox } from '../confinement.ts'
import { type Handover, Listeners, type Opened } from './listeners.ts'
import { connect, Permitted } from './method.ts'
import { connectionFailed, noRoute, noRouteIn, stillWaiting } from './notices.ts'
import type { Attempt, Gate } from './proxy.ts'
import { isLoopback, kernelReach } from './reach.ts'

export type { Handover }

type Context = Pick<PluginContext<Options>, 'host' | 'options' | 'settings'>

/** A connection that is not open yet. */
interface Pending extends Attempt {
  cancel: AbortController
  isAsking: boolean
  isCellOver: boolean
}

/** A sandboxed process's one way out. Each connection is a call of `web_connect`, so policy and the audit see it. */
export class Gateway implements Gate {
  /** Who a connection that comes now is from. */
  caller: (origin?: string) => Caller | undefined = () => undefined
  /** The operator has given the project the machine's own network. */
  readonly isBypassed: boolean
  readonly #mayConnect: boolean
  readonly #packageOrigins: readonly string[]
  readonly #host: PluginContext['host']
  readonly #origins: readonly string[]
  readonly #listeners = new Listeners(this)
  readonly #pending = new Set<Pending>()
  #hasExplained = false

  constructor({ host, options, settings }: Context, { session, frameId }: Pick<Caller, 'session' | 'frameId'>) {
    const frame = host.frame({ session, frameId })
    this.#mayConnect = frame.can('web') || frame.can('network')
    this.isBypassed = this.#mayConnect && settings.egress.machineNetwork.includes(session.project)
    this.#host = host
    this.#packageOrigins = kernelReach(options, settings).origins
    this.#origins = [...settings.egress.origins, ...this.#packageOrigins]
  }

  /** For pip, on behalf of a call. Whoever may install may reach the indexes, even a child agent with no web. */
  static forInstall(context: Context, { caller, actionId, notice }: Call): Gateway {
    const gateway = new Gateway(context, caller)
    const isIndex = (origin = ''): boolean => gateway.#packageOrigins.includes(origin)
    const onNotice = ({ kind, message }: Notice): void => notice(kind, message)
    gateway.caller = (origin) => ({ ...caller, actionId, onNotice, asHost: isIndex(origin) })
    return gateway
  }

  get handover(): Handover | null {
    return this.#listeners.handover
  }

  open(kind: Sandbox['kind'], scratch: string): Promise<Opened> {
    return kind === 'bubblewrap'
      ? this.#listeners.openInNamespace(scratch, this.#origins, this.#mayConnect)
      : this.#listeners.openOnSharedLoopback()
  }

  async attempt(attempt: Attempt): Promise<Failure | undefined> {
    const { origin, client, open } = attempt
    const caller = this.caller(origin)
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
    if (!('error' in outcome)) return undefined
    if (!signal.aborted) this.#tell(connectionFailed(origin, outcome.error))
    return outcome.error
  }

  async ownServer({ hostname, port }: URL): Promise<Socket | undefined> {
    return isLoopback(hostname) && port ? this.#listeners.connectInside(Number(port)) : undefined
  }

  originOf(authority: string): string {
    const plain = new URL(`http://${authority}`).origin
    return this.#origins.includes(plain) ? plain : new URL(`https://${authority}`).origin
  }

  onFailed(host: string, port: string): void {
    this.#tell(noRoute(host, port))
  }

  /** Says what the cell should know of connections that did not work. */
  endCell(outputs: readonly Output[]): void {
    for (const pending of this.#pending) {
      if (pending.isAsking && !pending.isCellOver) this.#tell(stillWaiting(pending.origin))
      pending.isCellOver = true
    }
    this.#dropAbandoned()
    const notice = this.#listeners.areOpen && !this.#hasExplained && noRouteIn(outputs)
    if (notice) this.#tell(notice)
    this.#hasExplained = false
  }

  /** Frees the threads and subprocesses that wait for a connection. */
  cancelAttempts(): void {
    const waiting = [...this.#pending]
    // Later, so that the main thread meets its KeyboardInterrupt before a failed connection.
    setTimeout(() => {
      for (const { cancel } of waiting) cancel.abort()
    }, 200).unref()
  }

  close(): void {
    for (const { cancel } of this.#pending) cancel.abort()
    this.#listeners.close()
  }

  /** A program that times out often tries again, so its request stands for as long as its cell runs. */
  #dropAbandoned(): void {
    for (const { isCellOver, client, cancel } of this.#pending) if (isCellOver && client.destroyed) cancel.abort()
  }

  #tell(notice: Notice): void {
    this.#hasExplained = true
    this.caller()?.onNotice?.(notice)
  }
}
