// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of server settings.
import { join } from 'node:path'
import mcp from 'labhost/plugins/mcp'
import { expect, test } from 'vitest'
import { tempFolder, testHost } from '../../test/support/host.ts'
import { expandVariables } from './expand.ts'
import { readServerFile } from './server-file.ts'

const fileOf = (content: string | Uint8Array) => join(tempFolder({ 'mcp.json': content }), 'mcp.json')
const read = (entry: object) => readServerFile(fileOf(JSON.stringify({ mcpServers: { a: entry } }))).get('a')
const hostOn = (file: string, options = {}) =>
  testHost({ plugins: [mcp], env: { LABHOST_MCP_CONFIG: file }, ...options })

const servers = '{\n"gène": {"command": "npx", "args": ["https://a.example/b"]}\n}'
const clean = `{"mcpServers": ${servers}}`

test.each([
  ['as it is', clean],
  ['with a byte order mark and Windows line ends', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
  ['with comments and a trailing comma', `// Mine\n{"mcpServers": ${servers}, /* more */}`],
  ['beside an empty table of the other name', `{"mcpServers": {}, "servers": ${servers}}`],
  ['as VS Code has it', `{"inputs": [], "servers": ${servers}}`],
  ["in VS Code's settings", `{"editor.tabSize": 2, "mcp": {"servers": ${servers}}}`],
])('the file is read %s', (_, content) => {
  expect([...readServerFile(fileOf(content))]).toMatchObject([
    ['gène', { server: { command: 'npx', args: ['https://a.example/b'] } }],
  ])
})

test.each([
  [
    { command: 'x', args: ['--port', 80], env: { DEBUG: true }, cwd: null, autoApprove: [] },
    { command: 'x', args: ['--port', '80'], env: { DEBUG: 'true' } },
  ],
  [{ type: 'http', serverUrl: 'https://a.example', tools: ['*'] }, { url: 'https://a.example' }],
  [
    { command: 'x', enabled: false },
    { command: 'x', disabled: true },
  ],
  [
    { command: 'x', timeoutSeconds: ' 30', disabled: 'FALSE' },
    { command: 'x', timeoutSeconds: 30, disabled: false },
  ],
  [
    { command: 'x', enabled_tools: ['a', 'b'], tools: ['b', 'c'], 'disabled-tools': ['d'], excludeTools: ['e'] },
    { command: 'x', allowedTools: ['b'], deniedTools: ['e', 'd'] },
  ],
  [
    { Command: 'x', Disabled: true },
    { command: 'x', disabled: true },
  ],
  [
    { command: 'x', tools: ['a'], disabledTools: ['b'] },
    { command: 'x', allowedTools: ['a'], deniedTools: ['b'] },
  ],
])("an editor's %j is understood", (entry, server) => {
  expect(read(entry)).toEqual({ server, file: expect.any(String), folder: expect.any(String) })
})

test.each([
  [{ type: 'sse', url: 'https://a.example/sse' }, /Streamable HTTP/],
  [{ command: 'x', args: '--all' }, /"args": .*expected array/],
  [{ command: 'x', disabled: 'yes' }, /"disabled"/],
  [{ command: 'x', timeoutSeconds: 'n/a' }, /"timeoutSeconds": .*expected number/],
  [{ command: 'x', envFile: '.env' }, /"envFile" is not read/],
])('%j cannot be used', (entry, problem) => {
  expect(read(entry)?.problem).toMatch(problem)
})

test('variables are expanded as editors write them', () => {
  expect(expandVariables('${A} ${env:A} ${B:-b} ${B:-}${userHome} $A', { A: 'a', HOME: '/h' })).toBe('a a b /h $A')
  expect(() => expandVariables('${input:key}', {})).toThrow('Only an editor can ask for it')
  expect(() => expandVariables('${constructor}', {})).toThrow('has no value')
})

test('one bad entry is a warning, and the config is laid over the rest', async () => {
  const file = fileOf('{"mcpServers": {"good": {"command": "x"}, "old": {"type": "sse", "url": "https://a.example"}}}')
  const host = await hostOn(file, { options: { mcp: { servers: { good: { description: 'Mine' } } } } })
  expect(await host.preflight()).toContainEqual(expect.stringContaining('"old" is not configured properly'))
  expect(await host.call('mcp.list')).toContainEqual({ id: 'good', name: 'good', description: 'Mine' })
  expect(await host.call('mcp.list')).toContainEqual({
    id: 'old',
    name: 'old',
    description: expect.stringMatching(/not configured properly.*Streamable HTTP/),
  })
  await expect(host.call('mcp.tools', { server: 'old' })).rejects.toThrow(/Streamable HTTP/)
})

test.each([
  ['{\n"mcpServers": {\n"a" {}}}', /mcp.json: line 3 is not valid JSON/],
  ['{"a": {"command": "x"}}', /expected \{"mcpServers"/],
  ['', /line 1 is not valid JSON/],
])('the file %j stops the start, and fails a call', async (content, message) => {
  const host = await hostOn(fileOf(content))
  await expect(host.preflight()).rejects.toThrow(message)
  await expect(host.call('mcp.list')).rejects.toThrow(message)
})

test('a file that cells could change is refused', async () => {
  const workspace = tempFolder({ 'mcp.json': clean })
  await expect((await hostOn(join(workspace, 'mcp.json'), { workspace })).call('mcp.list')).rejects.toThrow(
    /A cell could change/,
  )
})
