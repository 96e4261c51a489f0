import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createClient } from 'labhost/client'
import { expect, onTestFinished, test, vi } from 'vitest'
import { testUser, tokens } from '../support/cli.ts'
import { describeMethods } from '../support/declarations.ts'
import { eventually, nextApproval, python, tempFolder } from '../support/host.ts'
import { furnish } from '../support/lab/furnish.ts'
import { prepareLab } from '../support/lab/lab.ts'
import { mcpOverHttp } from '../support/mcp.ts'
import { type Reply, repliesIn, underStrace, wholeTrace } from '../support/strace.ts'

const methods = await describeMethods()
const methodOf = ({ to }: Reply) => methods.find(({ name }) => name === to.split('/call/').at(-1))

/** Each with the first reply that came before it. Only the audit row and the events of a read may be left for later. */
function faultsIn(replies: Reply[]) {
  const faults = new Map<string, string>()
  for (const reply of replies.toReversed()) {
    const isRead = methodOf(reply)?.effect === 'read' || reply.to.startsWith('GET')
    for (const what of reply.unsynced) if (!(isRead && what.endsWith('-wal'))) faults.set(what, `${reply.to}: ${what}`)
    if (reply.ranUnrecorded && !isRead) faults.set(reply.to, `${reply.to} ran before its row was synced`)
  }
  return [...faults.values()]
}

async function tracedServer(config: object, variables = {}) {
  const trace = join(tempFolder(), 'trace')
  const user = testUser({ 'c.mjs': `export default ${JSON.stringify(config)}` }, variables, underStrace(trace))
  const known = { LABHOST_AGENT_TOKEN: tokens.agent, LABHOST_OPERATOR_TOKEN: tokens.operator }
  const { child, output } = user.start(['serve', '--port', '0', '--config', 'c.mjs'], known)
  // Under strace, a start on a busy machine outlasts the usual patience.
  await vi.waitFor(() => expect(output.stdout, output.stderr).toContain('http:'), { timeout: 180_000 })
  const url = /http:\S+/.exec(output.stdout)?.[0]
  async function stop() {
    child.kill()
    return wholeTrace(trace)
  }
  return { client: createClient({ url, token: tokens.agent }), url, user, trace, stop }
}

test('a host answers nothing before what it changed is on the disk', async () => {
  const folder = tempFolder()
  const { config, env, upstreams } = await prepareLab(folder)
  onTestFinished(upstreams.close)
  // A spare kernel would start while other calls are answered.
  Object.assign(config.options.kernel, { python: undefined, spares: 0, maxTextChars: 1000, maxRichChars: 2000 })
  const variables = { ...env, LABHOST_DATA_DIR: config.dataDir, LABHOST_KERNEL_PYTHON: undefined, PYTHON: python }
  const { client, url, stop } = await tracedServer(config, variables)
  const operator = createClient({ url, token: tokens.operator })

  // The person works through another host, so that the traced one answers one request at a time.
  const other = await testUser({}, variables).serve()
  const person = createClient({ url: other.url, token: tokens.operator })
  const allowAll = async () => {
    for (const { id } of await person.listApprovals()) await person.answerApproval(id, { decision: 'allow' })
  }
  const allowing = setInterval(() => allowAll().catch(() => {}), 100)
  onTestFinished(() => clearInterval(allowing))

  const { session } = await furnish({ host: client, url: upstreams.url })
  const run = async (code: string) =>
    expect(await session.call('kernel.execute', { code })).toMatchObject({ status: 'ok' })
  await run('host.write_file("new/deep/a.txt", "a"); host.plan_create("In a cell", ["one"])')
  await run('print("late-secret-value " * 1000); display({"text/html": "x" * 5000, "image/png": "AAAA"}, raw=True)')
  await session.call('credentials.set', { name: 'LATE', value: 'late-secret-value' })
  const { checkpoint } = await session.call('session_create_checkpoint', { reason: 'Before more' })
  await session.call('write_file', { path: 'more/b.txt', content: 'b' })
  await session.call('session_revert', { checkpoint_id: checkpoint.checkpoint_id })
  await session.call('web_download', { url: `${upstreams.url}/web.test/page`, path: 'pages/page.txt' })
  await session.call('session_export', { format: 'ipynb' })
  await session.call('session_export', { format: 'ipynb', path: 'out/study.ipynb' })
  await session.call('skills.delete', { name: 'qc', scope: 'personal' })
  await session.call('kernel.choose', { python })
  await session.call('kernel.restart')
  const mcp = await mcpOverHttp(url, tokens.agent)
  await mcp.call('write_file', { path: 'by-mcp.txt', content: 'c' }, session.id)
  clearInterval(allowing)

  const asked = (await other.client.openSession()).call('credentials.set', { name: 'A', value: 'another-value' })
  await operator.answerApproval((await nextApproval(person)).id, { decision: 'allow', scope: 'global' })
  await asked
  await operator.removeRule((await operator.listRules()).at(-1).id)
  await operator.deleteSession(session.id)

  const replies = repliesIn(await stop(), [config.dataDir, config.workspace])
  expect(faultsIn(replies)).toEqual([])
  const asks = replies.map(({ to }) => to)
  expect(asks).toEqual(expect.arrayContaining(['write_file', 'POST /mcp', `DELETE /v1/sessions/${session.id}`]))
  expect(new Set(replies.map(methodOf).filter((method) => method?.effect !== 'read')).size).toBeGreaterThan(30)
})

test('a command ends only once what it changed is on the disk', async () => {
  const trace = join(tempFolder(), 'trace')
  const files = { 'host.config.ts': 'export default {}', 'cell.py': 'import host\nhost.write_file("b.txt", "b")' }
  const user = testUser(files, { LABHOST_UNATTENDED_APPROVAL: 'allow' }, underStrace(trace))
  const folders = [user.home, user.cwd]
  const faults: string[] = []
  async function labhost(...args: string[]) {
    const existing = folders.flatMap((folder) =>
      readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
    )
    const { stdout, stderr, status } = await user.labhost(args)
    expect(status, stderr).toBe(0)
    const replies = repliesIn(await wholeTrace(trace), folders, existing, user.cwd)
    expect(replies).not.toEqual([])
    faults.push(...faultsIn(replies).map((fault) => `${args[0]} ${fault}`))
    return stdout.trim()
  }

  await labhost('trust')
  await labhost('token')
  // With another host at work, a command's end does not fold the log into the store.
  await testUser({}, { LABHOST_DATA_DIR: user.dataDir }).serve()
  await labhost('token', 'revoke', JSON.parse(await labhost('token', 'create', '--json')).id)
  const session = await labhost('sessions', 'new')
  await labhost('call', 'write_file', '{"path": "a/a.txt", "content": "a"}', '--session', session)
  await labhost('run', 'cell.py')
  await labhost('export', session, '--out', 'out/crate.zip')
  await labhost('sessions', 'delete', session)
  await labhost('gc')
  expect(faults).toEqual([])
})

test('calls that only read share their syncs, and a cell takes two', async () => {
  const { client, user, trace, stop } = await tracedServer({ options: { kernel: { spares: 0 } } })
  const session = await client.openSession()
  for (const code of ['1', '2']) await session.call('kernel.execute', { code })
  for (let count = 0; count < 50; count++) await session.call('todo_read')
  await eventually(() => expect(readFileSync(trace, 'utf8').split('HTTP/1.1 200').at(-1)).toMatch(/sync\(.*-wal>/))

  const replies = repliesIn(await stop(), [user.dataDir])
  const syncsOf = (method: string) =>
    replies.filter(({ to }) => to.endsWith(method)).map(({ storeSyncs }) => storeSyncs)
  expect(syncsOf('kernel.execute').at(-1)).toBe(2)
  expect(syncsOf('todo_read').filter((syncs) => syncs === 0).length).toBeGreaterThan(40)
})

test('with full durability a call that only reads is synced too', async () => {
  const { client, user, stop } = await tracedServer(
    { options: { kernel: { spares: 0 } } },
    { LABHOST_DURABILITY: 'FULL' },
  )
  await (await client.openSession()).call('todo_read')
  const replies = repliesIn(await stop(), [user.dataDir])
  expect(replies.find(({ to }) => to.endsWith('todo_read'))).toMatchObject({ unsynced: [], storeSyncs: 1 })
})
