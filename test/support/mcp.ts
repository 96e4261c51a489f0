import { join } from 'node:path'
import {
  Client,
  type ElicitRequest,
  type ElicitResult,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { HostError } from 'labhost'
import { onTestFinished } from 'vitest'
import { checkout, type testUser } from './cli.ts'

export const revisions = ['2025', '2026'] as const

export interface ClientOptions {
  revision?: (typeof revisions)[number]
  name?: string
  /** Gives the client the elicitation capability, and plays its user. */
  elicit?(params: ElicitRequest['params'], signal: AbortSignal): ElicitResult | Promise<ElicitResult>
}

// biome-ignore lint/suspicious/noExplicitAny: tests read replies of many shapes.
type Data = any

/** The official client, for one test, on a host's `/mcp`. */
export function mcpOverHttp(url: string, token: string, options?: ClientOptions) {
  const requestInit = { headers: { authorization: `Bearer ${token}` } }
  return connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }), options)
}

/** The official client, for one test, on this user's `labhost mcp`. */
export async function mcpOverStdio(user: ReturnType<typeof testUser>, args: string[] = [], options?: ClientOptions) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [join(checkout, 'dist/cli/main.js'), 'mcp', ...args],
    cwd: user.cwd,
    env: user.env as Record<string, string>,
    stderr: 'ignore',
  })
  return connect(transport, options)
}

/** Claude Desktop refuses a result over 1 MB, and Codex cuts text at 40,000 bytes. */
function refuseAsClientsDo(result: Data) {
  const bytes = (value: unknown) => Buffer.byteLength(JSON.stringify(value ?? null))
  if (bytes(result) > 1_000_000) throw new Error('The result is over 1 MB.')
  const texts = result.content.filter(({ type }: Data) => type === 'text')
  if (Math.max(bytes(texts), bytes(result.structuredContent)) > 40_000) throw new Error('The text would be cut.')
}

async function connect(transport: Parameters<Client['connect']>[0], options: ClientOptions = {}) {
  const { revision = '2025', name = 'test', elicit } = options
  const client = new Client(
    { name, version: '1' },
    {
      capabilities: elicit ? { elicitation: { form: {} } } : {},
      versionNegotiation: { mode: revision === '2026' ? { pin: '2026-07-28' } : 'legacy' },
    },
  )
  if (elicit) client.setRequestHandler('elicitation/create', ({ params }, { mcpReq }) => elicit(params, mcpReq.signal))
  await client.connect(transport)
  onTestFinished(() => client.close())

  async function tool(name: string, input: object = {}, options?: Parameters<Client['callTool']>[1]) {
    const { content, structuredContent, isError, _meta } = await client.callTool(
      { name, arguments: { ...input } },
      options,
    )
    refuseAsClientsDo({ content, structuredContent, _meta })
    return {
      isError: isError ?? false,
      data: (structuredContent ?? _meta?.['labhost/cell']) as Data,
      text: content.map((block) => (block.type === 'text' ? block.text : '')).join(''),
      // Codex and Claude Code drop the content of a reply that has a structured form.
      images: (structuredContent ? [] : content).filter((block) => block.type === 'image'),
    }
  }

  /** As `SessionHandle.call`: it waits through an approval, and returns the result or throws `HostError`. */
  async function call(method: string, input: object = {}, session?: string): Promise<Data> {
    let { data } = await tool('call', { method, input, session })
    while (data.status) ({ data } = await tool('get_cell', { cell_id: data.cell_id }))
    if (data.error) throw new HostError(data.error.code, data.error.message)
    return data.result
  }

  return { client, tool, call, run: (code: string, input: object = {}) => tool('run_cell', { code, ...input }) }
}
