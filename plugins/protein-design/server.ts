// The MCP server's process. It runs the wrappers, while admission and the workspace stay with the host.
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { HostError, messageOf } from '#sdk'
import { runBackend } from './backend.ts'
import { connectorId, Order, type ToolName, tools } from './tools.ts'

const stopping = new AbortController()
process.stdin.on('end', () => stopping.abort())
process.on('SIGTERM', () => {
  stopping.abort()
  process.stdin.destroy()
})

serveStdio(() => {
  const server = new McpServer({ name: connectorId, version: '1' })
  for (const [name, { description }] of Object.entries(tools)) {
    server.registerTool(name, { description, inputSchema: Order }, async (order, { mcpReq }) => {
      const reply = (value: object, isError: boolean) => ({
        content: [{ type: 'text' as const, text: JSON.stringify(value) }],
        isError,
      })
      try {
        return reply(
          await runBackend(name as ToolName, order, AbortSignal.any([mcpReq.signal, stopping.signal])),
          false,
        )
      } catch (error) {
        return reply({ code: error instanceof HostError ? error.code : 'failed', message: messageOf(error) }, true)
      }
    })
  }
  return server
})
