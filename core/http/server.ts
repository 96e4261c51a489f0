import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { ConfigError, type Route, type RouteHost } from '#sdk'
import type { LocalTokens } from '../identity/local-tokens.ts'
import { type AppParts, createApp } from './app.ts'
import { markPort } from './ports.ts'

export interface Server {
  url: string
  /** The local user's. In team mode there are only those that variables set. */
  tokens: LocalTokens
  close(): Promise<void>
}

/** How long replies already on their way get to arrive when the host stops. */
const lastRepliesMs = 3000
/** With Node's 5 s, a host that was held up for that long would close connections on which requests are waiting. */
const idleConnectionMs = 120_000

export async function listen(parts: AppParts, routes: Route[], host: RouteHost, port: number): Promise<Server> {
  const tokens = parts.tokens.local
  const server = createServer(
    { keepAliveTimeout: idleConnectionMs },
    getRequestListener(createApp(parts, routes, host).fetch),
  )
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: NodeJS.ErrnoException) => {
    const reason = error.code === 'EADDRINUSE' ? 'is already in use' : `cannot be used (${error.message})`
    throw new ConfigError(`Port ${port} ${reason}. Choose another with --port, or --port 0 for any free one.`)
  })
  const { port: taken } = server.address() as AddressInfo
  const unmark = await markPort(parts.settings.dataDir, taken)
  return {
    url: `http://127.0.0.1:${taken}`,
    tokens,
    async close() {
      unmark()
      const impatience = setTimeout(() => server.closeAllConnections(), lastRepliesMs)
      // Closing ends only the connections that are idle at that moment.
      const sweep = setInterval(() => server.closeIdleConnections(), 20)
      await once(server.close(), 'close')
      clearInterval(sweep)
      clearTimeout(impatience)
    },
  }
}
