import { defineMethod, z } from '#sdk'
import { ToolResult } from './contract.ts'

const server = z.string().min(1).max(500).describe('An id or a name from mcp.list.')
const cursor = z.string().max(10_000).optional().describe('The last next_cursor.')
const timeout = z
  .number()
  .min(1)
  .max(600)
  .optional()
  .describe("Seconds with no answer and no progress. Default: 60, or the server's own setting.")
const items = z.array(z.record(z.string(), z.unknown()))
const next_cursor = z.string().nullable()

const shared = { group: 'mcp', guarded: true, untrusted: true } as const
// Even discovery may start a program.
const discovery = {
  ...shared,
  effect: 'network',
  default: 'allow',
  target: ({ server }: { server: string }) => server,
} as const

export const methods = {
  list: defineMethod({
    name: 'mcp.list',
    summary: 'List the MCP servers that this caller can use. It starts none.',
    example: 'host.mcp.list()',
    output: z.array(z.object({ id: z.string(), name: z.string(), description: z.string() })),
    policy: { effect: 'read', default: 'allow', group: 'mcp', taped: true },
  }),

  tools: defineMethod({
    name: 'mcp.tools',
    summary: "List an MCP server's tools, with the schemas of their arguments.",
    example: 'host.mcp.tools("github")["tools"]',
    input: z.strictObject({ server, timeout }),
    output: z.object({ tools: items }),
    policy: discovery,
    timeout: null,
  }),

  call: defineMethod({
    name: 'mcp.call',
    summary: "Call an MCP server's tool. Check is_error in the result.",
    description:
      'A tool that reports a failure returns is_error, with a notice. A server that exits or passes a deadline ' +
      "fails the call, and is started again by the next. A rule's target is SERVER/TOOL.",
    example: 'host.mcp.call("github", "search_issues", {"query": "label:bug"})["text"]',
    input: z.strictObject({
      server,
      tool: z.string().min(1).max(500),
      args: z.record(z.string(), z.unknown()).default({}),
      timeout,
    }),
    output: ToolResult,
    policy: { ...shared, effect: 'execute', default: 'ask', target: ({ server, tool }) => `${server}/${tool}` },
    takesBigInts: true,
    timeout: null,
  }),

  resources: defineMethod({
    name: 'mcp.resources',
    summary: "List a page of an MCP server's resources.",
    example: 'host.mcp.resources("notes")["resources"]',
    input: z.strictObject({ server, cursor, timeout }),
    output: z.object({ resources: items, next_cursor }),
    policy: discovery,
    timeout: null,
  }),

  readResource: defineMethod({
    name: 'mcp.read_resource',
    summary: "Read an MCP server's resource. Each of its contents has text, or a blob in base64.",
    example: 'host.mcp.read_resource("notes", "notes://today")["contents"]',
    input: z.strictObject({ server, uri: z.string().min(1).max(10_000), timeout }),
    output: z.object({ contents: items }),
    policy: { ...shared, effect: 'network', default: 'ask', target: ({ server, uri }) => `${server}/${uri}` },
    timeout: null,
  }),

  prompts: defineMethod({
    name: 'mcp.prompts',
    summary: "List a page of an MCP server's prompts.",
    example: 'host.mcp.prompts("notes")["prompts"]',
    input: z.strictObject({ server, cursor, timeout }),
    output: z.object({ prompts: items, next_cursor }),
    policy: discovery,
    timeout: null,
  }),

  getPrompt: defineMethod({
    name: 'mcp.get_prompt',
    summary: "Get an MCP server's prompt, filled in with these arguments.",
    example: 'host.mcp.get_prompt("notes", "summarise", {"topic": "TP53"})["messages"]',
    input: z.strictObject({
      server,
      name: z.string().min(1).max(500),
      arguments: z.record(z.string(), z.string()).default({}),
      timeout,
    }),
    output: z.object({ description: z.string().nullable(), messages: items }),
    policy: { ...shared, effect: 'network', default: 'ask', target: ({ server, name }) => `${server}/${name}` },
    timeout: null,
  }),
}
