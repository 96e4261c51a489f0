import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { checkout, testUser } from '../support/cli.ts'
import { eventually, tempFolder } from '../support/host.ts'
import { unruly } from '../support/mcp-servers.ts'
import { pidsMatching } from '../support/processes.ts'

const everything = join(checkout, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js')
const config = `import mcp from 'labhost/plugins/mcp'\nexport default { plugins: [mcp], unattendedApproval: 'allow' }`
const flags = ['--config', 'mcp.config.ts']

function userWith(mcpServers: object, files = {}) {
  // In the workspace, each entry would need a person's approval.
  const LABHOST_MCP_CONFIG = join(tempFolder({ 'mcp.json': JSON.stringify({ mcpServers }) }), 'mcp.json')
  return testUser({ 'mcp.config.ts': config, ...files }, { LABHOST_MCP_CONFIG })
}

async function everythingOverHttp() {
  const preload = join(checkout, 'test/support/loopback-only.js')
  const child = spawn(process.execPath, ['--import', preload, everything, 'streamableHttp'], {
    stdio: ['ignore', 'pipe', 'ignore'],
  })
  onTestFinished(async () => void (child.kill('SIGKILL') && (await once(child, 'exit'))))
  let printed = ''
  child.stdout.on('data', (text) => {
    printed += text
  })
  return eventually(() => `${/http:\/\/127\S+/.exec(printed)?.[0] ?? expect.fail('It is not listening.')}/mcp`)
}

const tour = `
import json

def tour(server):
    resource = host.mcp.resources(server)["resources"][0]
    return {
        "tools": [tool["name"] for tool in host.mcp.tools(server)["tools"]],
        "sum": host.mcp.call(server, "get-sum", {"a": 2, "b": 3})["text"],
        "parts": [part["type"] for part in host.mcp.call(server, "get-tiny-image")["raw"]["content"]],
        "slow": host.mcp.call(server, "trigger-long-running-operation", {"duration": 1.5, "steps": 6}, timeout=1)["is_error"],
        "bad": host.mcp.call(server, "get-sum", {"a": "two"})["is_error"],
        "read": host.mcp.read_resource(server, resource["uri"])["contents"][0]["text"][:1],
        "prompts": [prompt["name"] for prompt in host.mcp.prompts(server)["prompts"]],
        "prompt": host.mcp.get_prompt(server, "args-prompt", {"city": "Lima"})["messages"][0]["content"]["text"],
    }

print(json.dumps({server["id"]: tour(server["id"]) for server in host.mcp.list()}))
`

test('a cell uses the tools, resources and prompts of the reference server, over both transports', async () => {
  const off = unruly()
  const servers = {
    stdio: { command: 'node', args: [everything, 'stdio'] },
    http: { type: 'http', url: await everythingOverHttp() },
    off: { ...off.server, disabled: true },
  }
  const { json, status, stderr } = await userWith(servers, { 'tour.py': tour }).labhost(['run', 'tour.py', ...flags])
  expect(status, stderr).toBe(0)
  const expected = {
    tools: expect.arrayContaining(['echo', 'get-sum']),
    sum: 'The sum of 2 and 3 is 5.',
    parts: expect.arrayContaining(['image']),
    slow: false,
    bad: true,
    read: '#',
    prompts: expect.arrayContaining(['args-prompt']),
    prompt: expect.stringContaining('Lima'),
  }
  expect(json()).toEqual({ stdio: expected, http: expected })
  expect(off.starts()).toEqual([])
})

test('a server does not outlive a host that is killed', async () => {
  const { server, startsFile } = unruly('stubborn')
  const { child } = userWith({ s: server }).start(['call', 'mcp.call', '{"server": "s", "tool": "hang"}', ...flags])
  await eventually(() => expect(pidsMatching(startsFile)).toHaveLength(2))
  child.kill('SIGKILL')
  await eventually(() => expect(pidsMatching(startsFile)).toEqual([]))
})
