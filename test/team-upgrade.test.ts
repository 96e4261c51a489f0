// Version 0.1.0 wrote this store: first for a team whose host did not serve, as under "labhost console", then as a server.
import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import Database from 'better-sqlite3'
import { createHost } from 'labhost'
import { createClient } from 'labhost/client'
import filesPlugin from 'labhost/plugins/files'
import { expect, onTestFinished, test, vi } from 'vitest'
import { tempFolder } from './support/host.ts'
import { requester } from './support/requests.ts'

const fixture = (name: string) => readFileSync(new URL(`fixtures/team-0.1.0/${name}`, import.meta.url), 'utf8')
const files = JSON.parse(fixture('files.json'))
const team = { users: { first: { projects: ['lab'] }, second: { projects: ['clinic'] } } }

async function upgraded(config: object = { team }) {
  const lab = tempFolder()
  const [shared, dataDir] = [join(lab, 'shared'), join(lab, 'data')]
  for (const { path, content, changed } of files) {
    mkdirSync(dirname(join(shared, path)), { recursive: true })
    writeFileSync(join(shared, path), content)
    utimesSync(join(shared, path), changed / 1000, changed / 1000)
  }
  mkdirSync(dataDir)
  const sql = fixture('store.sql').replaceAll('{{lab}}', lab)
  new Database(join(dataDir, 'labhost.db')).exec(`PRAGMA foreign_keys = OFF; ${sql}`).close()
  const host = await createHost({ plugins: [filesPlugin], dataDir, ...config }, { serving: true })
  onTestFinished(() => host.close())
  const { url } = await host.listen(0)
  const tokenOf = (user: string) => host.createToken({ kind: 'operator', user }).token
  const sessionOf = (user: string) => createClient({ url, token: tokenOf(user) }).resumeSession('work')
  return { host, url, shared, tokenOf, sessionOf }
}

test('sessions that shared a workspace each get their own, with the files that they wrote last', async () => {
  const { shared, sessionOf } = await upgraded()
  const readableBy = async (user: string) => {
    const session = await sessionOf(user)
    const read = (path: string) => session.call('read_file', { path }).catch(() => null)
    const results = await Promise.all(files.map(({ path }) => read(path)))
    expect(await read(join(shared, 'operator.txt'))).toBeNull()
    return files.flatMap(({ path }, index) => (results[index] ? [[path, results[index].content]] : []))
  }
  expect(await readableBy('first')).toEqual([['results/first.txt', expect.stringContaining('of first')]])
  expect(await readableBy('second')).toEqual([
    ['both.txt', expect.stringContaining('of second')],
    ['second.txt', expect.stringContaining('of second')],
  ])
  for (const { path, content } of files) expect(readFileSync(join(shared, path), 'utf8')).toBe(content)
})

test('a session is told, once, that it has left the shared workspace', async () => {
  const { shared, sessionOf } = await upgraded()
  const session = await sessionOf('first')
  const onNotice = vi.fn()
  await session.call('write_file', { path: 'new.txt', content: 'x' }, { onNotice })
  await session.call('list_dir', {}, { onNotice })
  expect(onNotice.mock.calls).toEqual([[{ kind: 'workspace_separated', message: expect.stringContaining(shared) }]])
  expect(readdirSync(shared)).not.toContain('new.txt')
})

test("without the team's config, a member's session can be listed and deleted, and takes no work", async () => {
  const { host } = await upgraded({})
  const { id } = (await host.listSessions()).find(({ user }) => user === 'first')
  await expect(host.resumeSession(id)).rejects.toMatchObject({
    code: 'denied',
    message: expect.stringContaining('--config'),
  })
  await host.deleteSession(id)
})

test('the audit rows of a session that was already deleted come back to its member, and to no other', async () => {
  const { url, tokenOf } = await upgraded()
  const readsOf = async (user: string) => (await requester(url, tokenOf(user)).get('/v1/audit?method=read_file')).rows
  expect(await readsOf('first')).toMatchObject([{ resources: ['second.txt'] }])
  expect(await readsOf('second')).toEqual([])
})

test('the console token of that server is void, though it is within its week', async () => {
  vi.setSystemTime(files[0].changed + 60_000)
  onTestFinished(() => void vi.useRealTimers())
  const { url } = await upgraded()
  expect(await requester(url, 'a-console-token').get('/v1/me')).toMatchObject({ status: 401 })
})

test('what an MCP client was allowed for its session has ended', async () => {
  const { host } = await upgraded()
  const [{ scope_id }] = await host.listRules()
  await host.resumeSession(scope_id)
  expect(await host.listRules()).toEqual([])
})
