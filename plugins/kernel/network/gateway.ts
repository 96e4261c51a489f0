import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import type { AddressInfo, Server, Socket } from 'node:net'
import { join } from 'node:path'
import type { Call, Caller, Environment, Failure, Notice, PluginContext } from 'labhost'
import type { Output } from '../contract.ts'
import type { Options } from '../options.ts'
import type { Sandbox } from '../sandbox/confinement.ts'
import { connect, Permitted } from './method.ts'
import { Namespace } from './namespace.ts'
import { connectionFailed, isLoopback, noRoute, noRouteIn, stillWaiting } from './notices.ts'
import { type Attempt, type Gate, originServer, proxyServer } from './proxy.ts'
import { kernelReach } from './reach.ts'

type Context = Pick<PluginContext<Options>, 'host' | 'options' | 'settings'>

/** What a process's Python needs in order to hand over its listeners. The first address is the proxy's. */
export interface Handover {
  path: string
  addresses: [host: string, port: number][]
}

/** A connection that is not open yet. */
interface Pending extends Attempt {
  cancel: AbortController
  isAsking: boolean
  isCellOver: boolean
}

/** Above the ports that Linux gives out by itself. */
const portInNamespace = 61_080
const firstUnprivilegedPort = 1024
const maxConnections = 512
const loopbackNames = ['localhost', '127.0.0.1', '::1', '0.0.0.0']

/** A sandboxed process's one way out. Each connection is a call of `web_connect`, so policy and the audit see it. */
export class Gateway implements Gate {
  /** Who a connection that comes now is from. */
  caller: (origin?: string) => Caller | undefined = () => undefined
  /** Set once it is open, where the sandbox has a network namespace. */
  handover: Handover | null = null
  authorization?: string
  /** The operator has given the project the machine's own network. */
  readonly isBypassed: boolean
  readonly #mayConnect: boolean
  readonly #packageOrigins: readonly string[]
  readonly #host: PluginContext['host']
  readonly #origins: readonly string[]
  readonly #namespace = new Namespace()
  readonly #servers: Server[] = []
  readonly #clients = new Set<Socket>()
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

  /** Returns the variables that lead programs to it, and its port. */
  open(kind: Sandbox['kind'], scratch: string): Promise<{ env: Environment; port: number }> {
    return kind === 'bubblewrap' ? this.#openInNamespace(scratch) : this.#openOnSharedLoopback()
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

  async ownServer({ hostname, port, origin }: URL): Promise<Socket | undefined> {
    const isStandIn = this.handover?.addresses.some(([, each]) => each === Number(port))
    const isOwn = isLoopback(hostname) && port && !isStandIn && !this.#origins.includes(origin)
    return isOwn ? this.#namespace.connect(Number(port)) : undefined
  }

  originOf(authority: string): string {
    const plain = new URL(`http://${authority}`).origin
    return this.#origins.includes(plain) ? plain : new URL(`https://${authority}`).origin
  }

  onFailed(host: string, port: string): void {
    this.#tell(noRoute(host, port))
  }

  /** Says what the cell should know of connections that did not work. */
  endCell(outputs: () => readonly Output[]): void {
    for (const pending of this.#pending) {
      if (pending.isAsking && !pending.isCellOver) this.#tell(stillWaiting(pending.origin))
      pending.isCellOver = true
    }
    this.#dropAbandoned()
    const notice = this.#servers.length > 0 && !this.#hasExplained && noRouteIn(outputs())
    if (notice) this.#tell(notice)
    this.#hasExplained = false
  }

  /** Frees the threads and subprocesses that wait for a connection. */
  cancelAttempts(): void {
    const waiting = [...this.#pending]
    // Later, so that the main thread meets its KeyboardInterrupt before a failed connection.
    setTimeout(() => void waiting.map(({ cancel }) => cancel.abort()), 200).unref()
  }

  close(): void {
    for (const { cancel } of this.#pending) cancel.abort()
    this.#namespace.close()
    for (const server of this.#servers) server.close()
    for (const client of this.#clients) client.destroy()
  }

  async #openInNamespace(scratch: string): ReturnType<Gateway['open']> {
    const local = this.#origins.map((origin) => new URL(origin)).filter(({ hostname }) => isLoopback(hostname))
    // The others are left to the proxy: FTP takes a second port, and a sandbox cannot listen on a low one.
    const direct = local.filter(
      ({ protocol, port }) => this.#mayConnect && protocol !== 'ftp:' && Number(port) >= firstUnprivilegedPort,
    )
    const nameOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, '')
    const proxied = local.filter((url) => !direct.includes(url)).map(nameOf)

    const path = join(scratch, 'network')
    const standIns = direct.map((url): [string, number] => [nameOf(url), Number(url.port)])
    this.handover = { path, addresses: [['127.0.0.1', portInNamespace], ...standIns] }
    const servers = [proxyServer(this), ...direct.map(({ origin }) => originServer(origin, this))]
    await this.#namespace.open(
      path,
      servers.map((server) => this.#keep(server)),
    )
    const exempt = loopbackNames.filter((name) => !proxied.includes(name))
    return { env: proxyVariables(`http://127.0.0.1:${portInNamespace}`, exempt), port: portInNamespace }
  }

  /** macOS has no namespaces, so every program on the machine could reach the port. */
  async #openOnSharedLoopback(): ReturnType<Gateway['open']> {
    const login = `labhost:${randomBytes(16).toString('hex')}`
    this.authorization = `Basic ${btoa(login)}`
    const server = this.#keep(proxyServer(this)).listen(0, '127.0.0.1')
    await once(server, 'listening')
    const { port } = server.address() as AddressInfo
    return { env: proxyVariables(`http://${login}@127.0.0.1:${port}`, []), port }
  }

  #keep(server: Server): Server {
    server.maxConnections = maxConnections
    this.#servers.push(server)
    // The program at the other end hears of any error, and the close follows.
    const ignore = (): void => {}
    return server.on('error', ignore).prependListener('connection', (client: Socket) => {
      this.#clients.add(client.on('error', ignore).on('close', () => this.#clients.delete(client)))
    })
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

/** Programs differ in the case that they read. pip's own would beat a proxy in its config file. */
function proxyVariables(url: string, exempt: string[]): Environment {
  const lower = { http_proxy: url, https_proxy: url, ftp_proxy: url, no_proxy: exempt.join(',') }
  const upper = Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value])
  return { ...lower, ...Object.fromEntries(upper), PIP_PROXY: url }
}
