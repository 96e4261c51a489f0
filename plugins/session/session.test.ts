import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { eventually, nextApproval, noticeKinds, tempFolder, testHost } from '../../test/support/host.ts'
import credentials from '../credentials/index.ts'
import files from '../files/index.ts'
import session from './index.ts'

const plugins = [files, credentials, session]
const rules = ['session_revert', 'credentials.set'].map((method) => ({ method, decision: 'allow' as const }))

async function start(options = {}) {
  const host = await testHost({ plugins, rules, ...options })
  const file = join(host.workspace, 'a.txt')
  return {
    ...host,
    write: (text: string) => writeFileSync(file, text),
    read: () => readFileSync(file, 'utf8'),
    status: (input = {}) => host.call('session_status', input),
    checkpoint: async (input = {}) => (await host.call('session_create_checkpoint', input)).checkpoint.checkpoint_id,
  }
}

test('a new session has one branch and nothing to recover', async () => {
  const host = await start()
  const status = await host.status()
  expect(status).toMatchObject({
    root_frame_id: host.session.id,
    branches: [{ name: 'main', branch_id: status.current_branch_id, head_checkpoint_id: null }],
    checkpoints: [],
    pending_permission_count: 0,
    recovery: { status: 'clean' },
    capabilities: { checkpoint: true, fork: true, revert: true, recovery: true },
  })
})

test('a child agent that may not write files cannot revert them', async () => {
  const host = await start()
  const checkpoint_id = await host.checkpoint()
  host.write('new')
  const child = (...capabilities) => host.narrow(host.session, { capabilities: ['session', ...capabilities] })
  await expect(child().call('session_revert', { checkpoint_id })).rejects.toThrow('may not write files')
  expect(await child('write_file').call('session_revert', { checkpoint_id })).toMatchObject({ removed: ['a.txt'] })
})

test('checkpoints are listed newest first, within a limit that is clamped', async () => {
  const host = await start()
  const ids = []
  for (let count = 0; count < 21; count++) ids.unshift(await host.checkpoint())
  const listed = async (checkpoint_limit?: number) =>
    (await host.status({ checkpoint_limit })).checkpoints.map((each) => each.checkpoint_id)
  expect(await listed()).toEqual(ids.slice(0, 20))
  expect(await listed(-5)).toEqual(ids.slice(0, 1))
  expect(await listed(1000)).toEqual(ids)
  expect(await host.status()).toMatchObject({ checkpoint_count: 21, head_checkpoint_id: ids[0] })
})

test('of two checkpoints that expect the same head, one is made', async () => {
  const host = await start()
  const expected_head = await host.checkpoint()
  const outcomes = await Promise.allSettled([host.checkpoint({ expected_head }), host.checkpoint({ expected_head })])
  expect(outcomes).toMatchObject([{ status: 'fulfilled' }, { reason: { code: 'conflict' } }])
})

test("another session's ids are like ones that do not exist", async () => {
  const host = await start()
  const theirs = await host.checkpoint()
  const { current_branch_id } = await host.status()
  const { call } = await host.openSession()
  const own = (await call('session_create_checkpoint')).checkpoint.checkpoint_id
  const attempts = [
    ['session_revert', theirs, (checkpoint_id) => ({ checkpoint_id })],
    ['session_revert', current_branch_id, (branch_id) => ({ checkpoint_id: own, branch_id })],
    ['session_revert_preview', theirs, (checkpoint_id) => ({ checkpoint_id })],
    ['session_fork', theirs, (from_checkpoint_id) => ({ from_checkpoint_id })],
  ]
  for (const [method, id, inputFor] of attempts) {
    const refusal = (each) =>
      call(method, inputFor(each)).catch(({ code, message }) => `${code} ${message.replace(each, 'ID')}`)
    expect(await refusal(id)).toMatch(/^not_found/)
    expect(await refusal(id)).toBe(await refusal('checkpoint_0'))
  }
  await expect(call('session_status', { root_frame_id: host.session.id })).rejects.toMatchObject({
    code: 'invalid_input',
  })
})

describe('a fork', () => {
  test('keeps the work on the branch that it leaves, to which a revert can return', async () => {
    const host = await start()
    host.write('on main')
    const { branch, files_match } = await host.call('session_fork', { name: 'idea' })
    expect(files_match).toBe(true)
    host.write('on idea')
    const tip = await host.checkpoint()

    const { branches, current_branch_id } = await host.status()
    const [main] = branches
    expect(current_branch_id).toBe(branch.branch_id)
    expect(branches).toMatchObject([
      { head_checkpoint_id: branch.from_checkpoint_id },
      { name: 'idea', head_checkpoint_id: tip },
    ])
    await host.call('session_revert', { checkpoint_id: main.head_checkpoint_id, branch_id: main.branch_id })
    expect(host.read()).toBe('on main')
    expect(await host.status()).toMatchObject({ current_branch_id: main.branch_id })
  })

  test('from an older checkpoint changes no file, and says so', async () => {
    const host = await start()
    host.write('old')
    const from_checkpoint_id = await host.checkpoint()
    host.write('new')
    await host.checkpoint()
    expect(await host.call('session_fork', { from_checkpoint_id })).toMatchObject({
      branch: { name: 'fork-1', head_checkpoint_id: from_checkpoint_id },
      files_match: false,
    })
    expect(host.read()).toBe('new')
    expect(await host.status()).toMatchObject({ checkpoint_count: 2 })
    await expect(host.call('session_fork', { name: 'main' })).rejects.toMatchObject({ code: 'conflict' })
  })
})

test('a revert from a cell leaves its variables, and says so', async () => {
  const host = await start()
  const cell = await host.run(`open("a.txt", "w").write("old"); x = 1
id = host.session_create_checkpoint("before")["checkpoint"]["checkpoint_id"]
open("a.txt", "w").write("new"); x = 2
assert "variables are not reverted" in host.session_revert(id)["note"]
assert (open("a.txt").read(), x) == ("old", 2)`)
  expect(cell.status).toBe('ok')
  expect(noticeKinds(cell)).toContain('reverted')
})

test('a revert asks, and pending requests are listed without their inputs', async () => {
  const host = await start({ rules: [], attended: true })
  const checkpoint_id = await host.checkpoint()
  await expect(host.call('session_revert', { checkpoint_id: 'none' })).rejects.toMatchObject({ code: 'not_found' })
  const reverting = host.call('session_revert', { checkpoint_id })
  await nextApproval(host)
  const others = Array.from({ length: 100 }, () => host.call('credentials.set', { name: 'n', value: 'value' }))
  const waiting = Promise.allSettled([reverting, ...others])
  await eventually(async () => expect(await host.status()).toMatchObject({ pending_permission_count: 101 }))

  const listed = await host.call('session_pending_permissions', { limit: 0 })
  expect(listed).toMatchObject({ count: 101, truncated: true, pending: [{ method: 'session_revert' }] })
  expect((await host.call('session_pending_permissions', { limit: 1000 })).pending).toHaveLength(100)
  expect(JSON.stringify(listed)).not.toContain(checkpoint_id)
  expect(await (await host.openSession()).call('session_pending_permissions')).toEqual({
    count: 0,
    pending: [],
    truncated: false,
  })

  for (const { id } of await host.listApprovals()) await host.answerApproval(id, { decision: 'deny' })
  expect(await waiting).toMatchObject(Array(101).fill({ reason: { code: 'denied' } }))
})

test.each([
  ['the domain is off', { options: { session: { domain: false } } }],
  ['there is no files plugin', { plugins: [credentials, session] }],
])('when %s, what is stored is listed and nothing else works', async (_, config) => {
  const folders = { dataDir: tempFolder(), workspace: tempFolder() }
  const before = await start(folders)
  const checkpoint_id = await before.checkpoint()
  await before.call('session_fork', { name: 'idea' })
  await before.close()

  const { call } = await (await start({ ...folders, ...config })).resumeSession(before.session.id)
  expect(await call('session_status')).toMatchObject({
    branches: [{ name: 'main' }, { name: 'idea' }],
    checkpoints: [{ checkpoint_id }],
    recovery: { status: 'unavailable' },
    capabilities: { revert: false },
  })
  const inputs = {
    session_create_checkpoint: {},
    session_fork: {},
    session_revert_preview: { checkpoint_id },
    session_revert: { checkpoint_id },
  }
  for (const [method, input] of Object.entries(inputs))
    await expect(call(method, input)).rejects.toMatchObject({ code: 'unavailable' })
})

test('secrets are masked in reasons and names, even those that the host learns later', async () => {
  const host = await start()
  await host.call('credentials.set', { name: 'a', value: 'known-before' })
  await host.checkpoint({ reason: 'known-before known-after' })
  await host.call('session_fork', { name: 'known-after' })
  await host.call('credentials.set', { name: 'b', value: 'known-after' })
  expect(await host.status()).toMatchObject({
    checkpoints: [{ reason: '[redacted] [redacted]' }],
    branches: [{ name: 'main' }, { name: '[redacted]' }],
  })
})
