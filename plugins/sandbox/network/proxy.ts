import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { createServer, type Server, type Socket } from 'node:net'
import type { Egress, Failure } from '#sdk'
import { forward } from './forward.ts'
import { KeepAlive } from './keep-alive.ts'
import { join, reset } from './sockets.ts'

/** One connection that a program asks for. */
export interface Attempt {
  origin: string
  client: Socket
  /** Runs if the connection is permitted. */
  open(egress: Egress): Promise<void>
  /** Runs while a person is being asked, until the returned function does. */
  onWait?(): () => void
}

/** What the proxy needs from its kernel. */
export interface ConnectionHandler {
  /** Puts the attempt to the host's policy, and resolves to why it was not opened, if it was not. */
  attempt(attempt: Attempt): Promise<Failure | undefined>
  /** A connection to a server that a cell started, if that is what the URL names. */
  ownServer(url: URL): Promise<Socket | undefined>
  /** The origin that a tunnel to `host:port` counts as. */
  originOf(authority: string): string
  /** The kernel says where it failed to connect without the proxy. */
  onFailed(host: string, port: string): void
}

const established = 'HTTP/1.1 200 Connection established'
const malformed: Failure = { code: 'invalid_input', message: 'Expected an http, https or ftp address.' }
const unauthorized: Failure = { code: 'unauthorized', message: 'Use the login in HTTPS_PROXY.' }
const statuses: Partial<Record<Failure['code'], number>> = { invalid_input: 400, denied: 403, unauthorized: 407 }

/** An HTTP proxy, which opens nothing that the handler has not permitted. `login` is `user:password`. */
export function proxyServer(handler: ConnectionHandler, login?: string): Server {
  const used = new WeakSet<Socket>()

  async function serve(
    { socket, headers }: IncomingMessage,
    handle: () => Promise<Failure | undefined>,
  ): Promise<void> {
    // The first response may still be passing through.
    if (used.has(socket)) return reset(socket)
    used.add(socket)
    const isLoggedIn = !login || headers['proxy-authorization'] === `Basic ${btoa(login)}`
    const failure = isLoggedIn ? await handle().catch(() => malformed) : unauthorized
    if (failure) refuse(socket, failure)
  }

  return createHttpServer({ requestTimeout: 0, requireHostHeader: false, noDelay: true })
    .on('request', (request, response) => serve(request, () => relay(handler, request, response)))
    .on('connect', (request, _, head) => serve(request, () => tunnel(handler, request, head)))
}

/** Stands on the kernel's loopback for a server on the host's, so that any program reaches it with no proxy. */
export function originServer(origin: string, handler: ConnectionHandler): Server {
  return createServer({ allowHalfOpen: true, noDelay: true }, async (client) => {
    const open = async (egress: Egress): Promise<void> => join(client, await egress.tunnel(origin))
    if (await handler.attempt({ origin, client, open })) reset(client)
  })
}

async function tunnel(
  handler: ConnectionHandler,
  request: IncomingMessage,
  head: Buffer,
): Promise<Failure | undefined> {
  const client = request.socket
  const origin = handler.originOf(request.url ?? '')
  const keepAlive = new KeepAlive(client, established)
  function begin(server: Socket): undefined {
    if (keepAlive.hasBegun) keepAlive.finish()
    else client.write(`${established}\r\n\r\n`)
    if (head.length > 0) client.unshift(head)
    join(client, server)
  }

  const own = await handler.ownServer(new URL(origin))
  if (own) return begin(own)
  const open = async (egress: Egress): Promise<void> => begin(await egress.tunnel(origin))
  const failure = await handler.attempt({ origin, client, open, onWait: () => keepAlive.start() })
  return failure && keepAlive.hasBegun ? void reset(client) : failure
}

async function relay(
  handler: ConnectionHandler,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<Failure | undefined> {
  if (request.url?.startsWith('/failed?')) {
    const query = new URL(request.url, 'http://kernel').searchParams
    handler.onFailed(query.get('host') ?? '', query.get('port') ?? '')
    return void response.end()
  }
  const client = request.socket
  const url = new URL(request.url ?? '')
  if (url.protocol !== 'http:' && url.protocol !== 'ftp:') return malformed
  const target = url.pathname + url.search

  const own = url.protocol === 'http:' && (await handler.ownServer(url))
  if (own) return void forward(request, { socket: own, target, headers: { host: url.host } })

  const keepAlive = new KeepAlive(client, 'HTTP/1.1 100 Continue')
  function onWait(): () => void {
    const stop = request.httpVersion === '1.0' ? undefined : keepAlive.start()
    return () => {
      stop?.()
      keepAlive.finish()
    }
  }
  async function open(egress: Egress): Promise<void> {
    if (url.protocol === 'http:') return forward(request, await egress.route(url.origin + target))
    const { fetchByFtp } = await import('./ftp.ts')
    return fetchByFtp(url, request, response, egress)
  }
  return handler.attempt({ origin: url.origin, client, open, onWait })
}

/** The reason goes in the status line too, which is all that most programs show. */
function refuse(client: Socket, { code, message }: Failure): void {
  const head = [
    `HTTP/1.1 ${statuses[code] ?? 502} ${message.replace(/[^ -~]/g, ' ').slice(0, 500)}`,
    'Content-Type: text/plain; charset=utf-8',
    `Content-Length: ${Buffer.byteLength(message)}`,
    'Proxy-Authenticate: Basic realm="labhost"',
    'Connection: close',
  ]
  client.end(`${head.join('\r\n')}\r\n\r\n${message}`)
  client.resume()
}
