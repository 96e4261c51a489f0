import { seconds } from '#lib/quantities'
import { type Call, defineExtensionPoint, type Environment, type Service, z } from '#sdk'

const text = z.string().min(1)
const strings = z.record(z.string(), z.string())

export const Tool = z.looseObject({
  name: text,
  /** Shown by `mcp.list`. */
  description: z.string().optional(),
  inputSchema: z.record(z.string(), z.unknown()),
})

/**
 * An MCP server: how it is reached, and its profile. `${VARIABLE}` is expanded in the first six keys,
 * and `secret://NAME` in `env` and `headers`. `${workspaceFolder}` is the caller's workspace.
 */
export const Server = z
  .strictObject({
    /**
     * A program on stdio. Here and in the next five keys, `${NAME}`, `${NAME:-default}` and `${userHome}` are
     * expanded.
     */
    command: text,
    /** Its arguments. */
    args: z.array(z.string()),
    /** Default: the folder of the file that names it, unless cells can write there. */
    cwd: text,
    /** Its variables, beside the host's `PATH`, `HOME`, locale and the like. A value may be `secret://NAME`. */
    env: strings,
    /** A Streamable HTTP endpoint, which may be at a private address. */
    url: text,
    /** Sent with each request. A value may hold `secret://NAME`. */
    headers: strings,

    /** For people. It also finds the server, after the ids have been tried. */
    name: text,
    description: z.string(),
    /** It is not listed, and never started. */
    disabled: z.boolean(),
    /** It is off until each of these, a `secret://NAME` or a `${VARIABLE}`, has a value. */
    requires: z.array(text),
    /** No other tool is listed or can be called. */
    allowedTools: z.array(text),
    /** These are not listed, and cannot be called. */
    deniedTools: z.array(text),
    /** Local discovery: it offers these and nothing else, and is not contacted until one is called. */
    tools: z.array(Tool),
    /** Keys of `env` or `headers` whose values are masked, beside those named as keys and tokens are. */
    masked: z.array(text),
    /** One process for each workspace. Using `${workspaceFolder}` implies it. */
    perWorkspace: z.boolean(),
    /** It may run from a place that cells can write, which lets a cell run code outside the sandbox. */
    trustWorkspace: z.boolean(),
    /** How long a call may go with no answer and no progress. Default: 60. */
    timeoutSeconds: seconds,
    /** Each successful tool call is kept, in the query table `my_mcp_calls`. */
    saveCalls: z.boolean(),
  })
  .partial()
export type Server = z.output<typeof Server>

export const ToolResult = z.object({
  is_error: z.boolean().describe('The tool reported a failure, which the text explains.'),
  text: z.string().describe('The text parts of the result, joined.'),
  raw: z.record(z.string(), z.unknown()).describe('The result as the server sent it.'),
})
export type ToolResult = z.output<typeof ToolResult>

export interface ToolCall {
  call: Call
  tool: string
  args: Record<string, unknown>
}

/** Runs around each tool call that has been permitted. Throw `HostError` to refuse it, and nothing is started. */
export type Around = (toolCall: ToolCall, send: (args: ToolCall['args']) => Promise<ToolResult>) => Promise<ToolResult>

export interface HandledCall extends ToolCall {
  /** What a server's process would get: the entry's `env`, and a few of the host's variables. */
  env: Environment
  /** Aborts with the call, and at its deadline. */
  signal: AbortSignal
}

export type ToolHandler = (toolCall: HandledCall) => Promise<ToolResult>

export interface McpConnector {
  /** The operator's `options.mcp.servers.ID` is laid over this. */
  server: Server
  /** If it needs your plugin to be active, provide it as a service, and name that here. */
  around?: Around | Service<Around>
  /** Answers the calls of `server.tools` in the host's process, in place of a `command` or a `url`. */
  handler?: Service<ToolHandler>
}

/**
 * MCP servers that a plugin brings. A contribution's id is the server's.
 *
 * @example
 * contribute(mcpConnectors, {
 *   id: 'folding',
 *   value: { server: { command: process.execPath, args: [script, '${workspaceFolder}'], timeoutSeconds: 7500 } },
 * })
 */
export const mcpConnectors = defineExtensionPoint<McpConnector>('mcp.connectors')
