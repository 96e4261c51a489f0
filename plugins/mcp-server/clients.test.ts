import { expect, onTestFinished, test, vi } from 'vitest'
import { eventually, testHost } from '../../test/support/host.ts'
import { type ClientOptions, mcpOverHttp } from '../../test/support/mcp.ts'
import { probePlugin } from '../../test/support/probe-plugin.ts'

async function serve() {
  const host = await testHost({ plugins: [probePlugin().plugin], attended: true })
  const { url, tokens } = await host.listen(0)
  async function connect(options?: ClientOptions) {
    const client = await mcpOverHttp(url, tokens.agent, options)
    const launch = async (session?: string) => (await client.tool('call', { method: 'probe.launch', session })).data
    async function answerForSession(decision: 'allow' | 'deny', session?: string) {
      const asked = await launch(session)
      await host.answerApproval(asked.approvals[0].id, { decision, scope: 'session' })
      await client.tool('get_cell', { cell_id: asked.cell_id })
      return asked.session
    }
    return { ...client, launch, answerForSession }
  }
  return { host, connect }
}

const asks = { status: 'awaiting_approval' }

test.each([
  ['2025', 'one'],
  ['2026', 'another'],
] as const)('clients of revision %s that share a token share no default session', async (revision, name) => {
  const { connect } = await serve()
  const [first, second] = [await connect({ revision, name: 'one' }), await connect({ revision, name })]
  const session = await first.answerForSession('allow')
  const asked = await second.launch()
  expect(asked).toMatchObject(asks)
  expect(asked.session).not.toBe(session)
  expect(await first.launch()).toEqual({ result: {} })
})

test.each([
  ['says that it is leaving', (client) => client.transport.terminateSession()],
  ['only drops its connection', (client) => client.close()],
])('an approval for a named session ends when the client %s', async (_, leave) => {
  const { host, connect } = await serve()
  await host.openSession({ name: 'study' })
  const first = await connect()
  await first.answerForSession('allow', 'study')
  expect(await first.launch('study')).toEqual({ result: {} })
  await leave(first.client)
  await eventually(async () => expect(await host.listRules()).toEqual([]))
  expect(await (await connect()).launch('study')).toMatchObject(asks)
})

test('with no connection to watch, it ends when another client of that name opens', async () => {
  const { connect } = await serve()
  await (await connect({ revision: '2026' })).answerForSession('allow')
  expect(await (await connect({ revision: '2026' })).launch()).toMatchObject(asks)
})

test('with no connection to watch, it ends after half an hour of silence', async () => {
  const { host, connect } = await serve()
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true })
  onTestFinished(() => void vi.useRealTimers())
  await (await connect({ revision: '2026' })).answerForSession('allow')
  await vi.advanceTimersByTimeAsync(29 * 60_000)
  expect(await host.listRules()).toHaveLength(1)
  await vi.advanceTimersByTimeAsync(31 * 60_000)
  expect(await host.listRules()).toEqual([])
})

test('an answer that comes after the client has left is not handed to the next', async () => {
  const { host, connect } = await serve()
  const first = await connect()
  const { approvals, session } = await first.launch()
  await first.client.transport.terminateSession()
  await host.answerApproval(approvals[0].id, { decision: 'allow', scope: 'session' })
  expect(await (await connect()).launch(session)).toMatchObject(asks)
})

test('a denial for the session outlasts the client', async () => {
  const { connect } = await serve()
  const first = await connect()
  const session = await first.answerForSession('deny')
  await first.client.transport.terminateSession()
  expect(await (await connect()).launch(session)).toMatchObject({ error: { code: 'denied' } })
})
