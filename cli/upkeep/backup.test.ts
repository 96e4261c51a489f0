import { hash } from 'node:crypto'
import {
  chmodSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import science from 'labhost/plugins/science'
import { fixtureReplies, startMirror } from 'labhost/testing'
import { expect, onTestFinished, test, vi } from 'vitest'
import { checkout, testUser } from '../../test/support/cli.ts'
import { unzip } from '../../test/support/crates.ts'
import { eventually, printed, tempFolder } from '../../test/support/host.ts'

// Each test starts the command several times.
vi.setConfig({ testTimeout: 180_000 })

test('a backup made under load restores elsewhere, with every artifact whole', async () => {
  const user = testUser()
  const live = await user.serve()
  const session = await live.client.openSession({ name: 'work' })
  const code = 'open("table.csv", "w").write("a,b"); print(host.save_artifact("table.csv")["version_id"], end="")'
  const cell = await session.call('kernel.execute', { code })
  const checkpoint = (await session.call('session_create_checkpoint')).checkpoint.checkpoint_id
  const churn = `for number in range(10**9):
    open("churn.txt", "w").write(str(number))
    host.save_artifact("churn.txt", infer_inputs=False)`
  const running = await session.call('kernel.execute', { code: churn, wait: 0 })
  const newest = async (handle) => (await handle.call('artifacts', { filename: 'churn.txt' })).artifacts[0]
  await eventually(async () => expect(await newest(session)).toBeDefined())
  const savedBefore = await newest(session)

  const folder = join(tempFolder(), 'copy')
  const made = await user.labhost(['backup', folder, '--json'])
  expect(made.json()).toMatchObject({ folder, sessions: 1, unreadable: [] })
  live.child.kill('SIGKILL')
  await live.ended
  rmSync(user.dataDir, { recursive: true, maxRetries: 5 })

  const restored = await (await user.serve(['--data-dir', folder])).client.resumeSession('work')
  const { versions } = await restored.call('list_artifact_versions', { artifact_id: savedBefore.artifact_id })
  expect(versions.map(({ version_id }) => version_id)).toContain(savedBefore.version_id)
  for (const [number, { version_id }] of versions.entries())
    expect(atob((await restored.call('artifact_read', { version_id })).base64)).toBe(String(number))
  expect(await restored.call('lineage', { version_id: printed(cell) })).toMatchObject({ code })
  expect(await restored.call('kernel.result', { cell_id: running.cell_id })).toMatchObject({ status: 'lost' })
  await restored.call('session_revert_preview', { checkpoint_id: checkpoint })
  expect(printed(await restored.call('kernel.execute', { code: 'print(open("table.csv").read())' }))).toBe('a,b\n')
  expect((await user.labhost(['doctor', '--data-dir', folder])).stdout).toMatch(/ok +store/)
})

test("a session's tape is in the backup, so its crate can be exported from there", async () => {
  const mirror = await startMirror(fixtureReplies(science, join(checkout, 'plugins/science/fixtures')))
  onTestFinished(() => mirror.close())
  const user = testUser({}, { LABHOST_SCIENCE_MIRROR: mirror.url })
  const session = await (await user.serve()).client.openSession()
  const code = 'print(host.science.fetch("uniprot", "P00533")["provenance"]["response_sha256"], end="")'
  const response = printed(await session.call('kernel.execute', { code }))

  const folder = tempFolder()
  await user.labhost(['backup', folder, '--exclude', 'projects'])
  const args = ['export', session.id, '--format', 'crate', '--out', 'crate.zip', '--data-dir', folder]
  expect(await user.labhost(args)).toMatchObject({ status: 0 })
  const entries = await unzip(join(user.cwd, 'crate.zip'))
  expect(Object.values(entries).map((bytes) => hash('sha256', bytes))).toContain(response)
})

test('links stay links, odd names are kept, and the copy is private', async () => {
  const user = testUser({ 'outside.txt': 'not a session’s' })
  const session = await (await user.serve()).client.openSession()
  const workspace = join('workspaces', session.id)
  const latin1 = (root: string) => Buffer.from(join(root, workspace, 'caf\xe9'), 'latin1')
  symlinkSync(join(user.cwd, 'outside.txt'), join(user.dataDir, workspace, 'link'))
  writeFileSync(latin1(user.dataDir), 'coffee')

  const folder = tempFolder()
  expect(await user.labhost(['backup', folder])).toMatchObject({ status: 0 })
  expect(readlinkSync(join(folder, workspace, 'link'))).toBe(join(user.cwd, 'outside.txt'))
  expect(readFileSync(latin1(folder), 'utf8')).toBe('coffee')
  expect(statSync(folder).mode & 0o077).toBe(0)
  expect(readdirSync(join(folder, 'workspaces'))).toEqual([session.id])
})

test.skipIf(process.getuid?.() === 0)('a file that cannot be read is named, and fails the command', async () => {
  const user = testUser()
  await user.labhost(['sessions'])
  writeFileSync(join(user.dataDir, 'locked'), 'x')
  chmodSync(join(user.dataDir, 'locked'), 0)
  expect(await user.labhost(['backup', tempFolder()])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/lacks .*locked/),
  })
})

test('a request that cannot be met says why, and leaves nothing', async () => {
  const user = testUser()
  const parent = tempFolder({ 'taken/notes.txt': 'mine' })
  const refusal = async (...args: string[]) => {
    const { status, stderr } = await user.labhost(['backup', ...args])
    return `${status} ${stderr}`
  }
  expect(await refusal(join(parent, 'new'))).toMatch(/^2 .*no store/)
  await user.labhost(['call', 'todo_read'])
  expect(await refusal(join(parent, 'taken'))).toMatch(/^2 .*replaces nothing/)
  expect(await refusal(join(user.dataDir, 'inside'))).toMatch(/^2 .*inside the data folder/)
  expect(await refusal(join(parent, 'new'), '--exclude', 'sessions')).toMatch(/^2 .*Cannot exclude/)

  const store = join(user.dataDir, 'labhost.db')
  writeFileSync(store, readFileSync(store).fill(0xff, 40_960, 81_920))
  expect(await refusal(join(parent, 'new'))).toMatch(/^1 .*No backup was made/)
  expect(readdirSync(parent)).toEqual(['taken'])
})
