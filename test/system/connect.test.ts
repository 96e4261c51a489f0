import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { parse as parseToml } from 'smol-toml'
import { expect, onTestFinished, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { python } from '../support/host.ts'

const variables = { NCBI_API_KEY: 'plum-orchard', LABHOST_OPERATOR_TOKEN: 'plum-operator' }

test.each([
  ['claude-code', '~/.claude.json', (all, cwd) => all.projects[cwd].mcpServers, {}],
  ['codex', '~/.codex/config.toml', (all) => all.mcp_servers, { env_vars: expect.arrayContaining(['NCBI_API_KEY']) }],
  ['cursor', '.cursor/mcp.json', (all) => all.mcpServers, { env: { NCBI_API_KEY: `\${env:NCBI_API_KEY}` } }],
  ['vscode', '.vscode/mcp.json', (all) => all.servers, { type: 'stdio', env: { LABHOST_KERNEL_PYTHON: python } }],
])('connect %s writes %s, with no secret', async (client, name, serversIn, fields) => {
  const { labhost, home, cwd } = testUser({}, variables)
  const file = name.startsWith('~') ? name.replace('~', home) : join(cwd, name)
  expect(await labhost(['connect', client])).toMatchObject({ status: 0, stdout: `${file}\n` })
  const text = readFileSync(file, 'utf8')
  const args = expect.arrayContaining([`--workspace=${cwd}`])
  expect(serversIn((client === 'codex' ? parseToml : JSON.parse)(text), cwd).labhost).toMatchObject({ args, ...fields })
  expect(text).not.toMatch(/plum|OPERATOR/)
})

test('the entry for Claude Desktop runs a cell in the workspace, and the rest of its file stays', async () => {
  const { labhost, home, cwd } = testUser({ 'data/a.txt': '' }, variables)
  const file = join(home, '.config/Claude/claude_desktop_config.json')
  const head = '{\n    "theme":   "dark",\n'
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, `${head}    "mcpServers": {}\n}\n`, { mode: 0o640 })
  const { status, stderr } = await labhost(['--workspace', 'data', 'connect', 'claude-desktop'])
  expect([status, stderr]).toEqual([0, expect.stringContaining('left out: NCBI_API_KEY')])
  const text = readFileSync(file, 'utf8')
  expect([text.startsWith(head), statSync(file).mode & 0o777]).toEqual([true, 0o640])

  const { env, ...entry } = JSON.parse(text).mcpServers.labhost
  const client = new Client({ name: 'test', version: '1' })
  await client.connect(new StdioClientTransport({ ...entry, env: { ...env, HOME: home }, cwd: '/', stderr: 'ignore' }))
  onTestFinished(() => client.close())
  const reply = await client.callTool({ name: 'run_cell', arguments: { code: 'import os; print(os.getcwd())' } })
  expect(JSON.stringify(reply)).toContain(join(cwd, 'data'))
})

test('nothing is written if the file is damaged, or the server would not start', async () => {
  const { labhost, cwd } = testUser({ '.cursor/mcp.json': '{"mcpServers": ', 'data-file': '' })
  expect(await labhost(['connect', 'cursor'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('left as it is'),
  })
  expect(readFileSync(join(cwd, '.cursor/mcp.json'), 'utf8')).toBe('{"mcpServers": ')
  writeFileSync(join(cwd, '.cursor/mcp.json'), '{"note": "café"}', 'latin1')
  expect((await labhost(['connect', 'cursor'])).stderr).toMatch(/left as it is.*utf-8/)
  expect(await labhost(['--data-dir', 'data-file', 'connect', 'vscode'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('would not start'),
  })
  expect(existsSync(join(cwd, '.vscode'))).toBe(false)
})
