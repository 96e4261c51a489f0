import { contribute, definePlugin, defineRoute, defineService, type RouteHandler, routes, z } from '#sdk'

const serve = defineService<RouteHandler>('mcp-server.http')

export default definePlugin({
  id: 'mcp-server',
  apiVersion: 1,
  summary: 'Serves the host to MCP clients.',
  optionsUnder: 'mcp',
  options: z.strictObject({
    /** Lets clients of `/mcp` put approvals to their users. Any token holder can then approve its own calls. */
    elicitOverHttp: z.boolean().default(false),
  }),
  provides: { serve },
  contributes: [contribute(routes, { id: 'mcp', value: defineRoute({ method: 'ALL', path: '/mcp', handle: serve }) })],
  activate: async (context) => ({ serve: (await import('./http.ts')).serveOverHttp(context) }),
})
