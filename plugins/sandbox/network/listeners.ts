import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net'
import { join } from 'node:path'
import { hostOf } from '#lib/addresses'
import type { Environment } from '#sdk'
import { Namespace } from './namespace.ts'
import { type ConnectionHandler, originServer, proxyServer } from './proxy.ts'
import { isLoopback } from './reach.ts'

/** What a process's Python needs in order to hand over its listeners. The first address is the proxy's. */
export interface Handover {
  path: string
  addresses: [host: string, port: number][]
}

/** The proxy's port, and the variables that lead programs to it. */
export interface Opened {
  port: number
  env: Environment
}

/** Above the ports that Linux gives out by itself. */
const portInNamespace = 61_080
const firstUnprivilegedPort = 1024
const maxConnections = 512
const loopbackNames = ['localhost', '127.0.0.1', '::1', '0.0.0.0']

/** The ports at which the host serves one sandboxed process. */
export class Listeners {
  /** Set once they are open, where the sandbox has a network namespace. */
  handover: Handover | null = null
  readonly #handler: ConnectionHandler
  readonly #namespace = new Namespace()
  readonly #servers: Server[] = []
  readonly #clients = new Set<Socket>()
  #isRemote = false

  constructor(handler: ConnectionHandler) {
    this.#handler = handler
  }

  get areOpen(): boolean {
    return this.#servers.length > 0
  }

  /** Those of `origins` that are on the host's loopback appear on the namespace's too, if `isForwarding`. */
  async openInNamespace(scratch: string, origins: readonly string[], isForwarding: boolean): Promise<Opened> {
    const local = origins.map((origin) => new URL(origin)).filter(({ hostname }) => isLoopback(hostname))
    const forwarded: URL[] = []
    for (const url of isForwarding ? local : []) if (await canForward(url)) forwarded.push(url)

    const path = join(scratch, 'network')
    const addresses = forwarded.map((url): [string, number] => [hostOf(url), Number(url.port)])
    this.handover = { path, addresses: [['127.0.0.1', portInNamespace], ...addresses] }
    this.#keep(proxyServer(this.#handler))
    for (const { origin } of forwarded) this.#keep(originServer(origin, this.#handler))
    await this.#namespace.open(path, this.#servers)

    const leftToProxy = local.filter((url) => !forwarded.includes(url)).map(hostOf)
    const exempt = loopbackNames.filter((name) => !leftToProxy.includes(name))
    return { port: portInNamespace, env: proxyVariables(`http://127.0.0.1:${portInNamespace}`, exempt) }
  }

  /** macOS has no namespaces, so every program on the machine can reach the port, and it takes a login. */
  async openOnSharedLoopback(): Promise<Opened> {
    const login = `labhost:${randomBytes(16).toString('hex')}`
    const server = this.#keep(proxyServer(this.#handler, login)).listen(0, '127.0.0.1')
    await once(server, 'listening')
    const { port } = server.address() as AddressInfo
    return { port, env: proxyVariables(`http://${login}@127.0.0.1:${port}`, []) }
  }

  /**
   * For a process on another machine, whose connections come through `accept`. It has only the proxy, even for
   * the host's loopback. With no sandbox there, other users can reach its port, so that takes a login.
   */
  openRemotely(origins: readonly string[], login: string | undefined): Environment {
    this.#keep(proxyServer(this.#handler, login))
    const local = origins.map((origin) => hostOf(new URL(origin)))
    const address = login ? `${login}@127.0.0.1:{proxy_port}` : `127.0.0.1:${portInNamespace}`
    if (!login) this.handover = { path: '{scratch}/network', addresses: [['127.0.0.1', portInNamespace]] }
    this.#isRemote = true
    return proxyVariables(
      `http://${address}`,
      loopbackNames.filter((name) => !local.includes(name)),
    )
  }

  accept(client: Socket): void {
    this.#servers[0]?.emit('connection', client)
  }

  /** A connection to a port of the namespace, if the process itself listens there. */
  async connectInside(port: number): Promise<Socket | undefined> {
    if (this.#isRemote) return undefined
    return this.handover?.addresses.every(([, each]) => each !== port) ? this.#namespace.connect(port) : undefined
  }

  close(): void {
    this.#namespace.close()
    for (const server of this.#servers) server.close()
    for (const client of this.#clients) client.destroy()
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
}

/**
 * FTP takes a second port, and a sandbox cannot listen on a low one.
 * A port that is free on the host may be meant for a server that a cell will start.
 */
async function canForward(url: URL): Promise<boolean> {
  if (url.protocol === 'ftp:' || Number(url.port) < firstUnprivilegedPort) return false
  const trial = createServer().listen(Number(url.port), hostOf(url))
  const isTaken = await once(trial, 'listening').then(
    () => false,
    () => true,
  )
  trial.close()
  return isTaken
}

function proxyVariables(url: string, exempt: string[]): Environment {
  // Programs differ in the case that they read.
  const lower = { http_proxy: url, https_proxy: url, ftp_proxy: url, no_proxy: exempt.join(',') }
  const upper = Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value])
  return {
    ...lower,
    ...Object.fromEntries(upper),
    // It beats a proxy in pip's config file.
    PIP_PROXY: url,
    // xarray, zarr and dask read addresses through fsspec, which heeds the others only when told to.
    FSSPEC_HTTP: '{"client_kwargs": {"trust_env": true}}',
    // R's 60 s cover the whole download, and a person may need longer than that to answer.
    R_DEFAULT_INTERNET_TIMEOUT: '3600',
  }
}
