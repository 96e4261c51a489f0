import { once } from 'node:events'
import type { IncomingMessage } from 'node:http'
import type { Socket } from 'node:net'
import { pipeline } from 'node:stream/promises'
import type { Egress } from '#sdk'
import { carry, endTogether } from './sockets.ts'

type Route = Awaited<ReturnType<Egress['route']>>

const notForwarded = /^(host|connection|keep-alive|proxy-.*|te|upgrade|expect)$/i

/**
 * Sends one plain HTTP request on, and the response back as it comes.
 * The request is written anew, so that no second one can ride along with it to another domain.
 */
export function forward(request: IncomingMessage, { socket: server, target, headers }: Route): void {
  const { method, httpVersion, rawHeaders, socket: client } = request
  const given = rawHeaders.flatMap((name, index) =>
    index % 2 === 0 && !notForwarded.test(name) ? `${name}: ${rawHeaders[index + 1]}` : [],
  )
  const added = Object.entries({ ...headers, connection: 'close' }).map(([name, value]) => `${name}: ${value}`)
  endTogether(client, server)
  server.write([`${method} ${target} HTTP/${httpVersion}`, ...added, ...given, '', ''].join('\r\n'), 'latin1')
  const body = request.headers['transfer-encoding'] ? inChunks(request) : request
  Promise.all([pipeline(body, server, { end: false }), respond(server, client)]).catch((error) => server.destroy(error))
}

async function* inChunks(body: AsyncIterable<Buffer>): AsyncIterable<Buffer | string> {
  for await (const chunk of body) yield* [`${chunk.length.toString(16)}\r\n`, chunk, '\r\n']
  yield '0\r\n\r\n'
}

/** Not every server says that it will close, and the client would then use the connection again. */
async function respond(server: Socket, client: Socket): Promise<void> {
  await once(server, 'readable')
  const start: string = server.read()?.toString('latin1') ?? ''
  client.write(start.replace('\r\n', '\r\nConnection: close\r\n'), 'latin1')
  carry(server, client)
}
