// An MCP server on stdio that misbehaves on request, which one built on the SDK cannot.
// Its arguments are a file to note its starts in, and its quirks.
import { spawn } from 'node:child_process'
import { appendFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

const [startsFile, ...quirks] = process.argv.slice(2)
appendFileSync(startsFile, `${process.pid}\n`)
if (quirks.includes('broken')) throw new Error('no module named chemistry')
if (quirks.includes('banner')) process.stdout.write('Welcome!\n{"level": "info"}\nready> ')
if (quirks.includes('stubborn')) {
  process.on('SIGTERM', () => {})
  setInterval(() => {}, 1000)
  spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)', startsFile], { stdio: 'ignore' })
}

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
const text = (value) => ({
  content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }],
})
const never = () => new Promise(() => {})
const listed = Array.from({ length: 101 }, (_, index) => ({ name: `tool_${index}`, inputSchema: { type: 'object' } }))
listed[7].inputSchema = { anyOf: [{ type: 'string' }, { $ref: '#/nowhere' }] }

const tools = {
  echo: (args) => text(args.text),
  about: () => text({ pid: process.pid, cwd: process.cwd(), env: process.env, quirks }),
  refuse: () => ({ ...text('No such gene.'), isError: true }),
  sized: ({ bytes }) => text('x'.repeat(bytes)),
  crash() {
    console.error(`fatal: out of reagents ${process.env.API_KEY ?? ''}`)
    process.exit(3)
  },
  hang() {
    console.error('waiting for a lock')
    return never()
  },
  flood() {
    setInterval(() => process.stdout.write('y\n'.repeat(10_000)), 1)
    return never()
  },
  async slow({ steps }, { progressToken }) {
    for (let progress = 1; progress <= steps; progress++) {
      await new Promise((resolve) => setTimeout(resolve, 200))
      send({ method: 'notifications/progress', params: { progressToken, progress } })
    }
    return text('done')
  },
}

/** Three pages, of which the last leads back to the second. */
function circling(kind, { cursor = 'first' } = {}) {
  appendFileSync(`${startsFile}.pages`, 'x')
  return { [kind]: [], nextCursor: cursor === 'second' ? 'third' : 'second' }
}

const capabilities = { tools: {} }
const handlers = {
  initialize: ({ protocolVersion }) =>
    quirks.includes('mute') ? never() : { protocolVersion, capabilities, serverInfo: { name: 'unruly', version: '1' } },
  'tools/list'({ cursor = '0' } = {}) {
    const end = Number(cursor) + 50
    return {
      tools: listed.slice(end - 50, end),
      nextCursor: end < listed.length || quirks.includes('endless') ? String(end) : undefined,
    }
  },
  'tools/call': ({ name, arguments: args, _meta }) => tools[name]?.(args, _meta),
}

if (quirks.includes('circling')) {
  for (const kind of ['tools', 'resources', 'prompts']) {
    capabilities[kind] = {}
    handlers[`${kind}/list`] = (params) => circling(kind, params)
  }
}

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params } = JSON.parse(line)
  if (method === 'notifications/cancelled') appendFileSync(`${startsFile}.cancelled`, 'x')
  if (id === undefined) return
  if (!handlers[method]) process.exit(9)
  if (params?.name === 'mirror') {
    // As text, so that no number is parsed.
    const [args] = /(?<="arguments":)\{.*?\}/.exec(line)
    return process.stdout.write(`{"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":${args}}}\n`)
  }
  const result = await handlers[method](params)
  send(result ? { id, result } : { id, error: { code: -32602, message: `Unknown tool: ${params.name}` } })
})
