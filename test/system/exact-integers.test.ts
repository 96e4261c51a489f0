import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { bundled } from 'labhost/plugins'
import { startMirror } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { replay, statusesOf } from '../support/crates.ts'
import { errorOf, eventually, testHost } from '../support/host.ts'
import { mcpOverHttp } from '../support/mcp.ts'
import { unruly } from '../support/mcp-servers.ts'

const args = '{"id":9007199254740993,"less":[-18446744073709551615]}'
const input = `{"server":"s","tool":"mirror","args":${args}}`
const exact = `"structuredContent":${args}`

const hostOn = (s: object = unruly().server) =>
  testHost({
    plugins: bundled,
    unattendedApproval: 'allow',
    options: { mcp: { servers: { s: { ...s, saveCalls: true } } } },
  })

test("a tool's integers reach Python exactly, in the session and in its replay", async () => {
  const host = await hostOn()
  const cell = await host.run(`
got = host.mcp.call("s", "mirror", ${args})
assert got["raw"]["structuredContent"] == ${args} and got["text"] == '${args}', got
open("id.txt", "w").write(repr(got)); host.save_artifact("id.txt")`)
  expect(errorOf(cell)).toBeUndefined()
  expect(readFileSync(join(host.workspace, 'id.txt'), 'utf8')).toContain("'id': 9007199254740993")
  expect(JSON.stringify(await host.call('query', { sql: 'SELECT raw FROM my_mcp_calls' }))).toContain(
    '9007199254740993',
  )

  const report = await replay(host, (await host.call('session_export', { format: 'crate' })).path)
  expect(report).toMatchObject({ drift: [], cells: [{ replayed: 'ok' }] })
  expect(statusesOf(report)).toEqual(['id.txt identical'])
})

test.each(['application/json', 'text/event-stream'])('so do those of a server that answers in %s', async (type) => {
  const mirror = await startMirror(({ method, body }) => {
    const { id, params } = method === 'POST' ? JSON.parse(body) : {}
    if (id === undefined) return { status: method === 'POST' ? 202 : 405, body: '' }
    const greeting = { ...params, capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } }
    const result = params.name
      ? `{"content":[],"structuredContent":${/(?<="arguments":)\{.*?\}/.exec(body)}}`
      : JSON.stringify(greeting)
    const message = `{"jsonrpc":"2.0","id":${id},"result":${result}}`
    return { headers: { 'content-type': type }, body: type.endsWith('json') ? message : `data: ${message}\r\n\r\n` }
  })
  onTestFinished(() => mirror.close())
  const host = await hostOn({ url: `${mirror.url}/tools/mcp` })
  const given = { id: 9007199254740993n }
  expect((await host.call('mcp.call', { server: 's', tool: 'mirror', args: given })).raw.structuredContent).toEqual(
    given,
  )
})

test('HTTP and /mcp carry them both ways, and a method that takes none refuses one by name', async () => {
  const host = await hostOn()
  const { url, tokens } = await host.listen(0)
  const post = (method: string, body: string) =>
    fetch(`${url}/v1/sessions/${host.session.id}/call/${method}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${tokens.agent}`, 'content-type': 'application/json' },
      body,
    }).then((response) => response.text())
  expect(await post('mcp.call', input)).toContain(exact)
  expect(await post('submit_output', `{"output":${args}}`)).toMatch(/invalid_input.*output.*integer too large/)

  const { text, data } = await (await mcpOverHttp(url, tokens.agent)).tool('call', { method: 'mcp.call', input })
  expect(text).toContain(exact)
  expect(data.result.raw.structuredContent.id).toBe('9007199254740993')
})

test('so do "labhost call" and "labhost mcp"', async () => {
  const config = {
    rules: [{ method: 'mcp.call', decision: 'allow' }],
    options: { mcp: { servers: { s: unruly().server } } },
  }
  const user = testUser(
    {
      'my.config.ts': `import mcp from 'labhost/plugins/mcp'\nexport default { plugins: [mcp], ...${JSON.stringify(config)} }`,
    },
    { LABHOST_CONFIG: 'my.config.ts' },
  )
  expect((await user.labhost(['call', 'mcp.call', input])).stdout).toContain(exact)

  const { child, output } = user.start(['mcp'])
  const greeting = '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}'
  child.stdin.write(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":${greeting}}\n`)
  const params = `{"name":"call","arguments":{"method":"mcp.call","input":${input}}}`
  child.stdin.write(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":${params}}\n`)
  await eventually(() => expect(output.stdout).toContain('"id":2'))
  expect(JSON.parse(output.stdout.split('\n')[1]).result.content[0].text).toContain(exact)
})
