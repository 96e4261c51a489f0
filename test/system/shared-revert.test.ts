import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import files from 'labhost/plugins/files'
import session from 'labhost/plugins/session'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { eventually, nextApproval, noticeKinds, tempFolder, testHost } from '../support/host.ts'

const rules = [{ method: 'write_file', decision: 'allow' as const }]

async function setUp(tree: Record<string, string>) {
  const [workspace, dataDir] = [tempFolder(tree), tempFolder()]
  const start = () => testHost({ plugins: [files, session], workspace, dataDir, rules, attended: true })
  const host = await start()
  const { checkpoint_id } = (await host.call('session_create_checkpoint')).checkpoint
  return {
    host,
    start,
    dataDir,
    at: (path: string) => join(workspace, path),
    read: (path: string) => readFileSync(join(workspace, path), 'utf8'),
    revert: (by = host) => by.call('session_revert', { checkpoint_id }),
  }
}

const run = (by, code: string, more = {}) => by.call('kernel.execute', { code, ...more })

test('the request lists the files and marks those of others, who are told, in another process too', async () => {
  const { host, dataDir, read, revert } = await setUp({ 'mine.txt': 'old', 'theirs.txt': 'old' })
  const elsewhere = testUser(
    { 'config.ts': `export default ${JSON.stringify({ rules })}` },
    { LABHOST_CONFIG: 'config.ts' },
  )
  const { client } = await elsewhere.serve(['--workspace', host.workspace], { LABHOST_DATA_DIR: dataDir })
  const [coder, caller, bystander] = [await client.openSession(), await client.openSession(), await host.openSession()]
  await run(host, 'open("mine.txt", "w").write("new")')
  await run(coder, 'open("theirs.txt", "w").write("hours of work")')
  await caller.call('write_file', { path: 'notes.md', content: 'new' })

  const reverting = revert()
  const request = await nextApproval(host)
  expect(request.input).toMatchObject({
    overwritten: ['mine.txt', 'theirs.txt'],
    removed: ['notes.md'],
    written_by_others: [
      { path: 'notes.md', sessions: [caller.id] },
      { path: 'theirs.txt', sessions: [coder.id] },
    ],
  })
  await host.answerApproval(request.id, { decision: 'allow' })
  const { undo_checkpoint_id } = await reverting
  expect(read('theirs.txt')).toBe('old')

  const told = (path: string) => ({
    kind: 'reverted_by_another',
    message: expect.stringMatching(`${host.session.id}.* changed: "${path}"\\. .*${undo_checkpoint_id}`),
  })
  const heardBy = async ({ call }) => {
    const notices = []
    await call('list_dir', {}, { onNotice: (notice) => notices.push(notice) })
    return notices
  }
  expect([await heardBy(caller), await heardBy(caller), await heardBy(bystander)]).toEqual([[told('notes.md')], [], []])
  expect((await run(coder, '1')).notices).toEqual([told('theirs.txt')])
  expect((await run(coder, '2')).notices).toEqual([])
})

test('a session whose cell is still running is named, and told', async () => {
  const { host, at, revert } = await setUp({})
  const other = await host.openSession()
  const code =
    'open("partial.csv", "w").close()\nimport os, time\nwhile os.path.exists("partial.csv"): time.sleep(0.05)'
  const running = run(other, code)
  await eventually(() => expect(existsSync(at('partial.csv'))).toBe(true))
  const reverting = revert()
  const request = await nextApproval(host)
  expect(request.input).toMatchObject({ removed: ['partial.csv'], busy_sessions: [other.id] })
  await host.answerApproval(request.id, { decision: 'allow' })
  await reverting
  expect(noticeKinds(await running)).toContain('reverted_by_another')
})

test('what changes while the request waits is not reverted', async () => {
  const { host, at, read, revert } = await setUp({ shown: 'old', 'edited again': 'old', untouched: 'old' })
  for (const path of ['shown', 'edited again']) writeFileSync(at(path), 'new')
  const reverting = revert()
  const request = await nextApproval(host)
  const later = ['added', 'edited again', 'untouched']
  for (const path of later) writeFileSync(at(path), 'later')
  await host.answerApproval(request.id, { decision: 'allow' })
  expect(await reverting).toMatchObject({
    status: 'partial',
    overwritten: ['shown'],
    kept: later.map((path) => ({ path, reason: expect.stringContaining('after the revert was requested') })),
  })
  expect(['shown', ...later].map(read)).toEqual(['old', 'later', 'later', 'later'])
})

test('an approval that outlasts its host does not cover later work', async () => {
  const { host, start, at, read, revert } = await setUp({ a: 'old' })
  writeFileSync(at('a'), 'new')
  const abandoned = revert().catch(() => {})
  const request = await nextApproval(host)
  await Promise.all([host.close(), abandoned])
  const next = await start()
  expect(await next.answerApproval(request.id, { decision: 'allow' })).toMatchObject({ requires_continue: true })

  writeFileSync(at('a'), 'newer')
  const reverting = revert(await next.resumeSession(host.session.id))
  const again = await Promise.race([nextApproval(next), reverting])
  expect(read('a')).toBe('newer')
  await next.answerApproval(again.id, { decision: 'deny' })
  await expect(reverting).rejects.toMatchObject({ code: 'denied' })
})
