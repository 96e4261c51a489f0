import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server'
import { toFailure } from '#sdk/errors'
import { version } from '#sdk/version'
import { lenient } from './arguments.ts'
import { offerArtifacts } from './artifacts.ts'
import type { McpClientState, ToolRequest } from './client-state.ts'
import { instructions } from './instructions.ts'
import { failure } from './replies.ts'
import { tools } from './tools.ts'
import { resume } from './wait.ts'

/** A server for one connection or one request, in any revision of the protocol. Making one starts nothing. */
export function createServer(client: McpClientState): McpServer {
  const server = new McpServer(
    { name: 'labhost', version },
    { instructions, capabilities: { tools: { listChanged: false }, resources: { listChanged: false } } },
  )

  function asksBy({ envelope }: ServerContext['mcpReq']): ToolRequest['asksBy'] {
    const perRequest = (envelope as Record<string, ClientCapabilities> | undefined)?.[CLIENT_CAPABILITIES_META_KEY]
    const { elicitation } = perRequest ?? server.server.getClientCapabilities() ?? {}
    // A capability that names no mode means forms.
    const showsForms = elicitation && (elicitation.form || !elicitation.url)
    if (!client.access.answer || !showsForms) return null
    return perRequest ? 'retry' : 'request'
  }

  for (const [name, { run, inputSchema, ...listing }] of Object.entries(tools)) {
    server.registerTool(name, { ...listing, inputSchema: lenient(inputSchema) }, (input, { mcpReq: request }) => {
      const toolRequest = { client, request, asksBy: asksBy(request) }
      const state = request.requestState<string>()
      const reply = state === undefined ? run(input, toolRequest) : resume(state, toolRequest)
      return reply.catch((error) => failure(toFailure(error, 'failed')))
    })
  }
  offerArtifacts(server, client)
  return server
}
