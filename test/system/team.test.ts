import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createHost } from 'labhost'
import { createClient } from 'labhost/client'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { nextApproval } from '../support/host.ts'

const config = `export default {
  team: { users: { admin: { role: 'administrator' }, first: { projects: ['lab'] }, second: { projects: ['lab'] } } },
  rules: [{ method: 'todo_write', decision: 'ask' }],
}`

test('members reach only what is theirs, and their tokens can be revoked', async () => {
  const user = testUser({ 'team.ts': config }, { LABHOST_CONFIG: 'team.ts' })
  const { url } = await user.serve([], { LABHOST_AGENT_TOKEN: undefined, LABHOST_OPERATOR_TOKEN: undefined })
  async function signIn(...args: string[]) {
    const { id, token } = (await user.labhost(['token', 'create', '--json', '--user', ...args])).json()
    return { id, token, ...createClient({ url, token }) }
  }
  const [agent, person, colleague, admin, adminsAgent] = await Promise.all([
    signIn('first'),
    signIn('first', '--operator'),
    signIn('second', '--operator'),
    signIn('admin', '--operator'),
    signIn('admin'),
  ])
  const code = (promise: Promise<unknown>) =>
    promise.then(
      () => 'ok',
      (error) => error.code,
    )
  expect(await user.labhost(['token', 'create', '--user', 'stranger'])).toMatchObject({ status: 2 })
  const stored = readdirSync(user.dataDir, { withFileTypes: true }).filter((entry) => entry.isFile())
  expect(
    stored.filter(({ name }) => /lh[ao]_[\w-]{40}/.test(readFileSync(join(user.dataDir, name), 'latin1'))),
  ).toEqual([])

  const session = await agent.openSession({ name: 'work' })
  expect(await code(agent.openSession({ project: 'elsewhere' }))).toBe('denied')
  expect((await colleague.openSession({ name: 'work' })).id).not.toBe(session.id)
  const asking = session.call('todo_write', { todos: [] })
  const { id } = await nextApproval(person)

  for (const outsider of [colleague, adminsAgent]) {
    expect((await outsider.listSessions()).map((each) => each.id)).not.toContain(session.id)
    expect(await outsider.listApprovals()).toEqual([])
    for (const [method, path] of [
      ['GET', ''],
      ['DELETE', ''],
      ['GET', '/events'],
      ['POST', '/call/todo_read'],
    ]) {
      const response = await fetch(`${url}/v1/sessions/${session.id}${path}`, {
        method,
        headers: { authorization: `Bearer ${outsider.token}` },
      })
      expect(response.status, `${method} ${path}`).toBe(404)
    }
  }
  expect(await code(colleague.answerApproval(id, { decision: 'allow' }))).toBe('not_found')
  expect(await code(person.answerApproval(id, { decision: 'allow', scope: 'global' }))).toBe('denied')
  expect(await admin.listApprovals()).toMatchObject([{ id, user: 'first', project: 'lab' }])
  await person.answerApproval(id, { decision: 'allow', scope: 'project' })
  expect(await asking).toMatchObject({ ok: true })
  expect(await code(colleague.removeRule((await colleague.listRules()).at(-1).id))).toBe('denied')
  expect(JSON.parse((await user.labhost(['audit', '--json'])).stdout)).toMatchObject({
    caller: 'first',
    decision_id: id,
  })

  const events = session.events()[Symbol.asyncIterator]()
  await events.next()
  await user.labhost(['token', 'revoke', agent.id])
  expect(await code(session.call('todo_read'))).toBe('unauthorized')
  await (await person.resumeSession('work')).call('plan_create', { title: 'After', steps: ['revoking'] })
  const rest = async () => {
    for await (const { data } of events) expect(data.kind).not.toBe('plan_create')
  }
  await expect(rest()).rejects.toMatchObject({ code: 'unauthorized' })
})

test("a new session that takes a deleted one's name, or its id as a name, hides none of its audit rows", async () => {
  const { labhost, dataDir, cwd } = testUser()
  const host = await createHost({ dataDir, workspace: cwd })
  const first = await host.openSession({ name: 'work' })
  await first.call('todo_read')
  await host.deleteSession(first.id)
  for (const name of ['work', first.id]) await host.openSession({ name })
  await host.close()
  for (const wanted of ['work', first.id])
    expect((await labhost(['audit', '--session', wanted])).stdout).toContain('todo_read')
})
