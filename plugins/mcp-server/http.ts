import { randomUUID } from 'node:crypto'
import type { ServerResponse } from 'node:http'
import {
  CLIENT_INFO_META_KEY,
  createMcpHandler,
  isInitializeRequest,
  type McpHttpHandler,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server'
import { LRUCache } from 'lru-cache'
import { z } from 'zod'
import { newId } from '#lib/ids'
import { quoteBigInts } from '#lib/json'
import { clip } from '#lib/wording'
import type { PluginContext, Principal, RouteHandler, RouteHost } from '#sdk'
import { AbandonedKernels } from './abandoned-kernels.ts'
import type { Access } from './client-state.ts'
import { HttpClient } from './http-client.ts'
import { createServer } from './server.ts'

/** Of each kind, for one token. The one that has been silent for longest is dropped. */
const maxClients = 100

const WithClientInfo = z.object({
  params: z.object({ _meta: z.object({ [CLIENT_INFO_META_KEY]: z.object({ name: z.string() }) }) }),
})
const Discovery = z.object({ method: z.literal('server/discover') })

type Context = PluginContext<{ elicitOverHttp: boolean }>
type TokenAccess = Omit<Access, 'defaultName' | 'resumes'>

interface Served<Server> {
  client: HttpClient
  server: Server
}

/** All that one token holds, so that no token can reach another's. */
class Endpoint {
  readonly #tokenId: string | undefined
  readonly #newAccess: () => TokenAccess
  readonly #abandonedKernels: AbandonedKernels
  /** The 2025 revisions give each client a transport session. */
  readonly #bySession = servedClients<WebStandardStreamableHTTPServerTransport>()
  /** In 2026-07-28, all that tells two clients apart is the name of the program. */
  readonly #byProgram = servedClients<McpHttpHandler>()

  constructor(context: Context, host: RouteHost, principal: Principal) {
    this.#tokenId = principal.tokenId
    this.#newAccess = () => accessFor(context, host, principal)
    this.#abandonedKernels = new AbandonedKernels(context, host)
  }

  async serve(request: Request, parsedBody: unknown, response: ServerResponse): Promise<Response> {
    const id = request.headers.get('mcp-session-id')
    if (!id && !isInitializeRequest(parsedBody)) {
      const { client, server } = this.#program(parsedBody)
      // This is how a client opens, so the last one of this name may have gone.
      if (Discovery.safeParse(parsedBody).success) client.state.leave()
      client.watch(response)
      return server.fetch(request, { parsedBody })
    }
    const served = id ? this.#bySession.get(id) : await this.#openTransport()
    if (!served) return refusal(404, -32001, 'Session not found')
    served.client.watch(response)
    return served.server.handleRequest(request, { parsedBody })
  }

  close(): void {
    this.#bySession.clear()
    this.#byProgram.clear()
  }

  #program(body: unknown): Served<McpHttpHandler> {
    const program = clip(WithClientInfo.safeParse(body).data?.params._meta[CLIENT_INFO_META_KEY].name ?? '', 100)
    const known = this.#byProgram.get(program)
    if (known) return known
    const client = this.#newClient(['mcp', this.#tokenId, program].filter(Boolean).join('-'), true)
    const served = { client, server: createMcpHandler(() => createServer(client.state)) }
    this.#byProgram.set(program, served)
    return served
  }

  async #openTransport(): Promise<Served<WebStandardStreamableHTTPServerTransport>> {
    const client = this.#newClient(newId('mcp-client'), false)
    const server = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id): void => void this.#bySession.set(id, { client, server }),
      onsessionclosed: (id) => void this.#bySession.delete(id),
    })
    await createServer(client.state).connect(server)
    return { client, server }
  }

  #newClient(defaultName: string, resumes: boolean): HttpClient {
    const access = { ...this.#newAccess(), defaultName: async () => defaultName, resumes }
    const client = new HttpClient(access, () => {
      if (client.state.defaultId) this.#abandonedKernels.add(client.state.defaultId)
    })
    return client
  }
}

function servedClients<Server extends { close(): Promise<void> }>(): LRUCache<string, Served<Server>> {
  return new LRUCache({
    max: maxClients,
    dispose({ client, server }) {
      client.leave()
      void server.close()
    },
  })
}

export function serveOverHttp(context: Context): RouteHandler {
  const endpoints = new Map<string | undefined, Endpoint>()
  // A client's transport session must outlast any idle spell.
  context.keepAlive()
  context.onDispose(() => {
    for (const endpoint of endpoints.values()) endpoint.close()
  })
  return async ({ principal, host, http: { req, env } }) => {
    const endpoint = endpoints.get(principal.tokenId) ?? new Endpoint(context, host, principal)
    endpoints.set(principal.tokenId, endpoint)
    const read = async (): Promise<unknown> => JSON.parse(quoteBigInts(await req.text()))
    const body = req.method === 'POST' ? await read().catch(() => null) : undefined
    if (body === null) return refusal(400, -32700, 'The request body is not JSON-RPC.')
    return endpoint.serve(req.raw, body, env.outgoing)
  }
}

function accessFor(
  { options, settings: { team, dataDir } }: Context,
  host: RouteHost,
  principal: Principal,
): TokenAccess {
  // Whoever's token it is, what calls the tools is a model.
  const connection = host.connect({ ...principal, kind: 'agent' }, 'mcp')
  const asPerson = host.connect({ ...principal, kind: 'operator' }, 'mcp')
  return {
    connection: async () => connection,
    answer: options.elicitOverHttp ? asPerson.answerApproval : undefined,
    commandFlags: async () => (team ? ['--url', 'HOST_URL'] : ['--data-dir', dataDir]),
  }
}

function refusal(status: number, code: number, message: string): Response {
  return Response.json({ jsonrpc: '2.0', id: null, error: { code, message } }, { status })
}
