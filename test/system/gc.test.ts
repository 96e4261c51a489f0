import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, test, vi } from 'vitest'
import { testUser } from '../support/cli.ts'
import { eventually, printed } from '../support/host.ts'

// Each test starts the command several times.
vi.setConfig({ testTimeout: 180_000 })

const dayMs = 86_400_000

function site(retention: object = { sessionDays: 30 }) {
  const user = testUser({ 'config.ts': `export default { retention: ${JSON.stringify(retention)} }` })
  function inStore(work) {
    const store = new Sqlite(join(user.dataDir, 'labhost.db'))
    try {
      return work(store)
    } finally {
      store.close()
    }
  }
  return {
    ...user,
    inStore,
    gc: async (...args: string[]) => (await user.labhost(['gc', '--config', 'config.ts', '--json', ...args])).json(),
    /** Moves all that these sessions have done into the past. */
    age: (days: number, ...sessions: { id: string }[]) =>
      inStore((store) => {
        for (const { id } of sessions) {
          store.prepare('UPDATE sessions SET created_at = created_at - ? WHERE id = ?').run(days * dayMs, id)
          for (const table of ['events', 'audit'])
            store.prepare(`UPDATE ${table} SET at = at - ? WHERE session_id = ?`).run(days * dayMs, id)
        }
      }),
  }
}

async function stop({ child, ended }) {
  child.kill('SIGTERM')
  await ended
}

async function save(session, content: string) {
  await session.call('write_file', { path: 'a.txt', content })
  return session.call('save_artifact', { path: 'a.txt' })
}

const statuses = ({ sessions }) => Object.fromEntries(sessions.map(({ name, status }) => [name, status]))

test('old sessions go with their files, a dry run only says so, and the audit has a time of its own', async () => {
  const { serve, gc, age, dataDir, inStore } = site({ sessionDays: 30, auditDays: 365 })
  const host = await serve()
  const names = ['ancient', 'old', 'read lately', 'young']
  const [ancient, old, readLately, young] = await Promise.all(names.map((name) => host.client.openSession({ name })))
  for (const session of [ancient, old, readLately, young]) await save(session, session.id.repeat(50))
  await old.call('plan_create', { title: 'big', steps: Array(500).fill('x'.repeat(9000)) })
  age(400, ancient, readLately)
  age(31, old)
  age(29, young)
  await readLately.call('todo_read')
  await stop(host)

  const expected = { ancient: 'deleted', old: 'deleted' }
  const dry = await gc('--dry-run')
  expect([statuses(dry), dry.audit_rows, readdirSync(join(dataDir, 'sessions')).length]).toEqual([expected, 2, 4])

  const real = await gc()
  expect([statuses(real), real.audit_rows, real.sessions[0].freed_bytes]).toEqual([expected, 2, 2000])
  expect(real.store_freed_bytes).toBeGreaterThan(4_000_000)
  for (const folder of ['sessions', 'workspaces'])
    expect(readdirSync(join(dataDir, folder)).sort()).toEqual([readLately.id, young.id].sort())
  const audited = inStore((store) => store.prepare('SELECT DISTINCT session_id FROM audit').pluck().all())
  expect(audited.sort()).toEqual([old.id, readLately.id, young.id].sort())
})

test('no row of a deleted session stays, in the tape or any other table but the audit', async () => {
  const { serve, gc, age, inStore } = site()
  const host = await serve()
  const session = await host.client.openSession()
  const code = 'open("a", "w").write("a"); host.save_artifact("a"); host.session_create_checkpoint()'
  await session.call('kernel.execute', { code })
  await stop(host)
  const tablesThatNameIt = () =>
    inStore((store) =>
      store
        .prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")
        .pluck()
        .all()
        .filter((table) => JSON.stringify(store.prepare(`SELECT * FROM ${table}`).all()).includes(session.id)),
    )
  expect(tablesThatNameIt()).toEqual(expect.arrayContaining(['record_entries', 'kernel_cells', 'data_versions']))

  age(100, session)
  await gc()
  expect(tablesThatNameIt()).toEqual(['audit', 'deleted_sessions'])
})

test("a live host deletes its expired sessions, and keeps a running cell's and its spare kernel's folders", async () => {
  const { serve, gc, age, dataDir } = site()
  const { client } = await serve()
  const [idle, busy] = [await client.openSession(), await client.openSession()]
  await idle.call('kernel.execute', { code: '1' })
  await busy.call('kernel.execute', { code: 'kept = 1' })
  await busy.call('kernel.execute', { code: 'import time; time.sleep(600)', wait: 0.2 })
  const folders = () => readdirSync(join(dataDir, 'workspaces'))
  await eventually(() => expect(folders()).toHaveLength(3))
  const before = folders()
  age(100, idle, busy)

  expect((await gc()).sessions).toMatchObject([
    { id: idle.id, status: 'deleted' },
    { id: busy.id, status: 'kept', reason: expect.stringContaining('has not ended') },
  ])
  expect(folders()).toEqual(before.filter((id) => id !== idle.id))
  await expect(idle.call('todo_read')).rejects.toMatchObject({ code: 'not_found' })
  await busy.call('kernel.interrupt')
  expect(printed(await busy.call('kernel.execute', { code: 'print(kept)' }))).toBe('1\n')
  const next = await client.openSession()
  expect(before).toContain(next.id)
  expect((await next.call('kernel.execute', { code: 'open("a", "w").close()' })).status).toBe('ok')
})

test('what a kept artifact needs stays: the session in its lineage, and bytes that it shares', async () => {
  const { serve, gc, age, labhost, cwd } = site()
  const rules = [{ method: 'materialise_artifact', decision: 'allow' }]
  writeFileSync(join(cwd, 'copying.ts'), `export default ${JSON.stringify({ rules })}`)
  const host = await serve(['--config', 'copying.ts'])
  const names = ['source', 'twin', 'user']
  const [source, twin, user] = await Promise.all(names.map((name) => host.client.openSession({ name })))
  const original = await save(source, 'original')
  await user.call('materialise_artifact', { version_id: original.version_id, filename: 'copy.txt' })
  const large = 'shared'.repeat(20_000)
  await save(twin, large)
  const { version_id } = await save(user, large)
  await stop(host)
  age(100, source, twin)

  const report = await gc()
  expect(statuses(report)).toEqual({ source: 'kept', twin: 'deleted' })
  expect(report.sessions).toContainEqual(expect.objectContaining({ reason: expect.stringContaining(user.id) }))
  const read = await labhost(['call', 'artifact_read', JSON.stringify({ version_id }), '--session', user.id])
  expect(atob(read.json().result.base64)).toBe(large)

  age(100, user)
  expect(statuses(await gc())).toEqual({ source: 'kept', user: 'deleted' })
  expect(statuses(await gc())).toEqual({ source: 'deleted' })
})

test("a workspace that the user named is never touched, and a read-only folder in a session's own goes", async () => {
  const { serve, gc, age, labhost, cwd, dataDir } = site()
  const host = await serve()
  const own = await host.client.openSession({ name: 'own' })
  await stop(host)
  const locked = join(dataDir, 'workspaces', own.id, 'cache')
  mkdirSync(locked)
  writeFileSync(join(locked, 'module'), '')
  chmodSync(locked, 0o500)
  await labhost(['call', 'write_file', '{"path": "mine.txt", "content": "mine"}'])
  age(100, ...(await labhost(['sessions', '--json'])).json().sessions)

  expect((await gc()).sessions).toMatchObject([{ status: 'deleted' }, { status: 'deleted' }])
  expect([existsSync(locked), readFileSync(join(cwd, 'mine.txt'), 'utf8')]).toEqual([false, 'mine'])
})

test('nothing goes with no setting, with a plugin left out, or on a remote host', async () => {
  const { labhost, age, cwd } = site()
  await labhost(['call', 'todo_read'])
  const { sessions } = (await labhost(['sessions', '--json'])).json()
  age(9999, ...sessions)
  writeFileSync(join(cwd, 'bare.ts'), 'export default { plugins: [], retention: { sessionDays: 1 } }')

  expect(await labhost(['gc'])).toMatchObject({ status: 0, stderr: expect.stringContaining('Nothing expires') })
  expect(await labhost(['gc', '--config', 'bare.ts'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/leaves out: .*\bdata\b/),
  })
  expect(await labhost(['gc', '--config', 'config.ts', '--url', 'http://127.0.0.1:1'])).toMatchObject({ status: 2 })
  expect((await labhost(['sessions', '--json'])).json().sessions).toHaveLength(1)
})
