import { type LookupAddress, lookup } from 'node:dns'
import { once } from 'node:events'
import { connect, type LookupFunction, type Socket } from 'node:net'
import { connect as connectSecurely } from 'node:tls'
import { promisify } from 'node:util'
import { Agent, Client, type Dispatcher, fetch, ProxyAgent, type Response } from 'undici'
import { bareHost, isInDomain, isPublicAddress } from '#lib/addresses'
import { getOrSet } from '#lib/maps'
import { type Egress, type EgressRequest, type Environment, HostError } from '#sdk'
import { version } from '../../sdk/version.ts'
import { type Destination, privateAddress } from './network.ts'

const maxRedirects = 10
const redirectStatuses = [301, 302, 303, 307, 308]
const harmlessHeader = /^(accept(-\w+)?|content-type|range|user-agent)$/
/** Callers set their own deadlines, and a model or an MCP server may rightly stay silent for long. */
const patient = { headersTimeout: 0, bodyTimeout: 0 }

/** Judges the very addresses that the socket will use, so that a name cannot change in between. */
const publicLookup: LookupFunction = (hostname, options, done) =>
  lookup(hostname, { ...options, all: true }, (error, addresses) => {
    const [first] = addresses ?? []
    if (error || !first) done(error ?? new Error(`${hostname} has no address`), [])
    else if (!arePublic(addresses)) done(privateAddress(hostname), [])
    else done(null, options.all ? addresses : first.address, first.family)
  })

function arePublic(addresses: LookupAddress[]): boolean {
  return addresses.every(({ address }) => isPublicAddress(address))
}

/** The proxy that the usual variables name for this URL, if any. */
export function proxyFor(url: URL, env: Environment): URL | undefined {
  const variable = (name: string): string => (env[name] || env[name.toUpperCase()] || '').trim()
  const proxy = variable(`${url.protocol.slice(0, -1)}_proxy`) || (url.protocol === 'ftp:' && variable('https_proxy'))
  const isExempt = `${variable('no_proxy')} localhost 127.0.0.1 ::1`
    .toLowerCase()
    .split(/[\s,]+/)
    .some((entry) => {
      const [, host = '', port] = /^(?:\*?\.)?(.+?)(?:(?<!:):(\d+))?$/.exec(entry) ?? []
      return (
        entry === '*' || (host && isInDomain(url.hostname, bareHost(host)) && (!port || port === String(portOf(url))))
      )
    })
  return proxy && !isExempt ? new URL(proxy.includes('://') ? proxy : `http://${proxy}`) : undefined
}

function portOf({ port, protocol }: URL): number {
  return Number(port || ({ 'https:': 443, 'ftp:': 21 }[protocol] ?? 80))
}

function loginTo({ username, password }: URL): Record<string, string> {
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64')
  return username ? { 'proxy-authorization': `Basic ${login}` } : {}
}

async function connectTo(host: string, port: number, lookup?: LookupFunction): Promise<Socket> {
  const socket = connect({ host, port, lookup, noDelay: true })
  await once(socket, 'connect')
  return socket
}

async function connectToProxy(proxy: URL): Promise<Socket> {
  const [host, port] = [bareHost(proxy.hostname), portOf(proxy)]
  if (proxy.protocol !== 'https:') return connectTo(host, port)
  const socket = connectSecurely({ host, port })
  await once(socket, 'secureConnect')
  return socket
}

/** Makes the connections, directly or through a proxy. */
export class Transport {
  readonly #env: Environment
  readonly #toPublic = new Agent({ ...patient, connect: { lookup: publicLookup } })
  readonly #toConfigured = new Agent(patient)
  readonly #proxies = new Map<string, ProxyAgent>()

  constructor(env: Environment) {
    this.#env = env
  }

  async fetch(
    first: string | URL,
    request: EgressRequest,
    vet: (url: string | URL) => Promise<Destination>,
  ): Promise<Response> {
    let { method = 'GET', body } = request
    const given = Object.entries(request.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value])
    let headers: Record<string, string> = { 'user-agent': `labhost/${version}`, ...Object.fromEntries(given) }
    let destination = await vet(first)

    for (let redirects = 0; redirects <= maxRedirects; redirects++) {
      const { url } = destination
      const dispatcher = await this.#dispatcherFor(destination)
      const response = await fetch(url, {
        method,
        headers,
        body,
        dispatcher,
        signal: request.signal,
        redirect: 'manual',
      }).catch((error) => {
        throw error.cause instanceof HostError ? error.cause : error
      })
      const location = response.headers.get('location')
      if (request.redirect === 'manual' || !location || !redirectStatuses.includes(response.status)) return response
      await response.body?.cancel()

      destination = await vet(URL.canParse(location, url.href) ? new URL(location, url) : location)
      if (response.status < 307 && method !== 'HEAD') [method, body] = ['GET', undefined]
      if (destination.url.origin !== url.origin) {
        headers = Object.fromEntries(Object.entries(headers).filter(([name]) => harmlessHeader.test(name)))
      }
    }
    throw new HostError('upstream_error', `${destination.url.host} redirected more than ${maxRedirects} times.`)
  }

  async tunnel(destination: Destination, second?: Parameters<Egress['tunnel']>[1]): Promise<Socket> {
    const { url } = destination
    const proxy = await this.#proxyFor(destination)
    if (!proxy) {
      // A name may stand for several machines, and only one of them expects this connection.
      const address = second?.beside.remoteAddress
      return address ? connectTo(address, second.port) : this.#connect(destination)
    }
    const path = `${url.hostname}:${second?.port ?? portOf(url)}`
    const client = new Client(proxy.origin)
    const headers = { host: path, ...loginTo(proxy) }
    const { statusCode, socket } = await client.connect({ path, headers }).finally(() => client.close())
    if (statusCode === 200) return socket as Socket
    socket.destroy()
    throw new HostError('upstream_error', `The proxy refused a connection to ${path}, with status ${statusCode}.`)
  }

  /** A proxy is sent the request itself, since many allow a tunnel only to port 443. */
  async route(destination: Destination): ReturnType<Egress['route']> {
    const { host, origin, pathname, search } = destination.url
    const proxy = await this.#proxyFor(destination)
    if (!proxy) return { socket: await this.#connect(destination), target: pathname + search, headers: { host } }
    const headers = { host, ...loginTo(proxy) }
    return { socket: await connectToProxy(proxy), target: origin + pathname + search, headers }
  }

  async close(): Promise<void> {
    await Promise.all([this.#toPublic, this.#toConfigured, ...this.#proxies.values()].map((agent) => agent.destroy()))
  }

  #connect({ url, domain, isConfigured }: Destination): Promise<Socket> {
    return connectTo(domain, portOf(url), isConfigured ? undefined : publicLookup)
  }

  async #dispatcherFor(destination: Destination): Promise<Dispatcher> {
    const proxy = await this.#proxyFor(destination)
    if (!proxy) return destination.isConfigured ? this.#toConfigured : this.#toPublic
    return getOrSet(this.#proxies, proxy.href, () => new ProxyAgent({ ...patient, uri: proxy.href }))
  }

  /** A proxy resolves names itself, and is often the only one that can. What is known here is still checked. */
  async #proxyFor({ url, isConfigured }: Destination): Promise<URL | undefined> {
    const proxy = proxyFor(url, this.#env)
    if (!proxy || isConfigured) return proxy
    const addresses = await promisify(lookup)(bareHost(url.hostname), { all: true }).catch(() => [])
    if (!arePublic(addresses)) throw privateAddress(url.hostname)
    return proxy
  }
}
