import { createClient } from 'labhost/client'
import { expect, test, vi } from 'vitest'
import { testUser, tokens } from '../support/cli.ts'
import { eventually, testHost } from '../support/host.ts'
import { mcpOverHttp, mcpOverStdio } from '../support/mcp.ts'

const forSession = () => vi.fn(() => ({ action: 'accept' as const, content: { scope: 'session' } }))
const endings = [
  ['closes', ({ client }) => client.close()],
  ['is killed', ({ client }) => Promise.all([process.kill(client.transport.pid, 'SIGKILL'), client.close()])],
] as const

test.each(endings)('when a client on stdio %s, the next has neither its rules nor its domains', async (_, end) => {
  const config = "export default { egress: { mode: 'allowlist' } }"
  const user = testUser({ 'closed.ts': config }, { LABHOST_CONFIG: 'closed.ts' })
  const elicit = forSession()
  const request = { domain: 'example.invalid' }
  const first = await mcpOverStdio(user, [], { elicit })
  await first.call('request_network_access', request)
  await first.call('request_network_access', request)
  expect(elicit).toHaveBeenCalledOnce()
  await end(first)
  expect((await user.labhost(['approvals', 'rules', '--json'])).json().rules).toEqual([])

  const second = await mcpOverStdio(user, [], { elicit })
  await expect(second.call('web_fetch', { url: 'https://example.invalid' })).rejects.toThrow('allowlist')
  await second.call('request_network_access', request)
  expect(elicit).toHaveBeenCalledTimes(2)
})

test.each(endings)('clients with --url share no variables, and an approval ends when one %s', async (_, end) => {
  const user = testUser({}, { LABHOST_AGENT_TOKEN: tokens.agent, LABHOST_OPERATOR_TOKEN: tokens.operator })
  const { url } = await user.serve()
  const operator = createClient({ url, token: tokens.operator })
  const first = await mcpOverStdio(user, ['--url', url], { elicit: forSession() })
  await first.run('mine = host.bash("true")')
  expect((await (await mcpOverStdio(user, ['--url', url])).run('mine')).text).toContain('NameError')
  expect(await operator.listRules()).toHaveLength(1)
  await end(first)
  await eventually(async () => expect(await operator.listRules()).toEqual([]))
})

test('of the clients that have left /mcp, the last three keep their kernels, and any that is at work', async () => {
  const host = await testHost({ plugins: [] })
  const { url, tokens } = await host.listen(0)
  const sessions = []
  for (const code of ['import time; time.sleep(300)', '1', '2', '3', '4']) {
    const { run, client } = await mcpOverHttp(url, tokens.agent)
    await run('0')
    sessions.push(await host.resumeSession((await run(code, { wait: 1 })).data.session))
    await client.transport.terminateSession()
  }
  const states = () => Promise.all(sessions.map(async ({ call }) => (await call('kernel.status')).state))
  await eventually(async () => expect(await states()).toEqual(['busy', 'stopped', 'idle', 'idle', 'idle']))
})

test('a cell that is running when its client closes is recorded as lost', async () => {
  const user = testUser()
  const first = await mcpOverStdio(user)
  await first.run('import time')
  const { cell_id } = (await first.run('time.sleep(300)', { wait: 1 })).data
  await first.client.close()
  const second = await mcpOverStdio(user)
  expect((await second.tool('get_cell', { cell_id })).data.status).toBe('lost')
  expect(JSON.stringify(await second.call('session_status'))).toContain(cell_id)
})
