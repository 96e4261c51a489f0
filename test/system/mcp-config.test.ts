import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { mcpOverStdio } from '../support/mcp.ts'
import { unruly, unrulyScript } from '../support/mcp-servers.ts'

test("a server in the workspace's file is started by no command until a person has seen its command line", async () => {
  const { server, starts } = unruly()
  const files = { '.mcp.json': JSON.stringify({ mcpServers: { s: server } }) }
  const user = testUser(files, { LABHOST_MCP_CONFIG: '.mcp.json', LABHOST_UNATTENDED_APPROVAL: 'allow' })
  const list = async () => (await user.labhost(['call', 'mcp.tools', '{"server": "s"}'])).json()
  await user.labhost(['doctor'])
  expect(Object.keys(await list())).toEqual(['error'])
  expect(starts()).toEqual([])

  const elicit = ({ message }) => ({ action: message.includes(unrulyScript) ? 'accept' : 'decline', content: {} })
  await (await mcpOverStdio(user, [], { elicit })).call('mcp.tools', { server: 's' })
  expect((await list()).result.tools).toHaveLength(101)
})
