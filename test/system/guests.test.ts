import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { createClient } from 'labhost/client'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { errorOf, evaluate, eventually, nextApproval, printed, tempFolder, testHost } from '../support/host.ts'
import { mcpOverStdio } from '../support/mcp.ts'
import { pidsMatching } from '../support/processes.ts'

/** Two hosts on one data folder. The second works in the session of the first. */
async function ownerAndGuest(ownerOptions = {}, guestOptions = {}) {
  const shared = { dataDir: tempFolder(), workspace: tempFolder() }
  const owner = await testHost({ ...shared, ...ownerOptions })
  const second = await testHost({ ...shared, ...guestOptions })
  const { call } = await second.resumeSession(owner.session.id)
  return { owner, guest: { ...second, call, run: (code: string) => call('kernel.execute', { code }) } }
}

test('the command line works in the session of an agent, which is told, and can be exported meanwhile', async () => {
  const user = testUser()
  const agent = await mcpOverStdio(user)
  const { session } = (await agent.run('cutoff, kept = 1, 1')).data
  const call = async (method: string, input: object) =>
    (await user.labhost(['call', method, JSON.stringify(input), '--session', session])).json().result

  const theirs = await call('kernel.execute', { code: 'cutoff += 41; fresh = 1; print(kept)' })
  expect([printed(theirs), theirs.ran_by]).toEqual(['1\n', { user: 'local', surface: 'cli' }])
  expect((await agent.run('cutoff')).text).toMatch(
    /Someone else \(local, through cli\) has run 1 cell here since your last. These variables changed: cutoff, fresh\.\s+42/,
  )
  expect((await agent.run('kept')).text).not.toContain('Someone else')
  const { cells } = await call('kernel.cells', {})
  expect(cells.map(({ ran_by }) => ran_by.surface).sort()).toEqual(['cli', 'mcp', 'mcp', 'mcp'])
  expect(await user.labhost(['export', session, '--out', 'a.zip'])).toMatchObject({ status: 0 })
  expect((await agent.run('kept')).text).not.toContain('restarted')
})

test('the client that started a kernel leaves it to one that stays, and nothing outlasts both', async () => {
  const user = testUser()
  const marker = ['--workspace', user.cwd]
  const [first, second] = [await mcpOverStdio(user, marker), await mcpOverStdio(user, marker)]
  await first.tool('open_session', { name: 'shared' })
  await first.run('kept = 6 * 7', { session: 'shared' })
  await second.tool('open_session', { name: 'shared' })
  await first.client.close()
  expect((await second.run('kept', { session: 'shared' })).text).toMatch(/\b42\b/)
  await second.client.close()
  await eventually(() => expect(pidsMatching(user.cwd)).toEqual([]))
})

test('a guest has its own rules, and what the owner denies stays denied', async () => {
  const bash = (target: string, decision: string) => ({ method: 'bash', target, decision })
  const { owner, guest } = await ownerAndGuest(
    { rules: [bash('echo owner', 'allow'), bash('echo never', 'deny')] },
    { rules: [bash('echo guest', 'allow'), bash('echo never', 'allow')] },
  )
  const outcomes = `def outcome(word):
    try: return host.bash("echo " + word)["stdout"].strip()
    except host.HostError as error: return error.code
[outcome(word) for word in ("owner", "guest", "never")]`
  expect(await evaluate(owner, outcomes)).toEqual(['owner', 'denied', 'denied'])
  expect(await evaluate(guest, outcomes)).toEqual(['denied', 'guest', 'denied'])
})

test("a guest's approval is put to its own person, though the owner has none", async () => {
  const { owner, guest } = await ownerAndGuest({}, { attended: true })
  expect(errorOf(await owner.run('host.bash("echo a")')).evalue).toContain('denied')
  const running = evaluate(guest, 'host.bash("echo b")')
  await guest.answerApproval((await nextApproval(guest)).id, { decision: 'allow' })
  expect(await running).toMatchObject({ stdout: 'b\n' })
})

test('a guest that needs the sandbox runs nothing in a kernel that has none', async () => {
  const { owner, guest } = await ownerAndGuest({ sandbox: 'off' }, { sandbox: 'required' })
  await owner.run('x = 1')
  await expect(guest.run('x = 2')).rejects.toMatchObject({ message: expect.stringContaining('sandbox') })
  expect(await evaluate(owner, 'x')).toBe(1)
})

test('when the owner stops, a guest hears so, and takes the session over', async () => {
  const { owner, guest } = await ownerAndGuest()
  const running = guest.run('import time; time.sleep(600)').then(
    ({ status }) => status,
    ({ code }) => code,
  )
  await eventually(async () => expect(await owner.call('kernel.status')).toMatchObject({ state: 'busy' }))
  await owner.close()
  expect(['interrupted', 'lost', 'unavailable']).toContain(await running)
  expect(errorOf(await guest.run('1'))).toBeUndefined()
})

test('a guest deletes a live session, and no cell or other user can reach the socket', async () => {
  const { owner, guest } = await ownerAndGuest()
  const folder = join(owner.settings.dataDir, 'processes')
  const sockets = readdirSync(folder).flatMap((name) => (name.endsWith('.sock') ? join(folder, name) : []))
  expect(sockets.map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600])
  expect(await evaluate(owner, `import os\nlist(map(os.path.exists, ${JSON.stringify(sockets)}))`)).toEqual([
    false,
    false,
  ])
  await guest.deleteSession(owner.session.id)
  await expect(owner.run('1')).rejects.toMatchObject({ code: 'not_found' })
})

test('in a team, a second host lets a member reach only their own live session', async () => {
  const config = 'export default { team: { users: { first: {}, second: {} } } }'
  const user = testUser({ 'team.ts': config }, { LABHOST_CONFIG: 'team.ts' })
  const serve = () => user.serve([], { LABHOST_AGENT_TOKEN: undefined, LABHOST_OPERATOR_TOKEN: undefined })
  const tokenOf = async (name: string) =>
    (await user.labhost(['token', 'create', '--json', '--user', name])).json().token
  const one = await serve()
  const [other, first, second] = await Promise.all([serve(), tokenOf('first'), tokenOf('second')])
  const session = await createClient({ url: one.url, token: first }).openSession()
  await session.call('kernel.execute', { code: 'x = 42' })

  const through = async (token: string) =>
    (await createClient({ url: other.url, token }).resumeSession(session.id)).call('kernel.execute', {
      code: 'print(x)',
    })
  await expect(through(second)).rejects.toMatchObject({ code: 'not_found' })
  expect(await through(first)).toMatchObject({ outputs: [{ text: '42\n' }], ran_by: { user: 'first' } })
})
