import { spawnSync } from 'node:child_process'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { checkout, testUser } from '../support/cli.ts'
import { tempFolder } from '../support/host.ts'

const config = `
import files from 'labhost/plugins/files'
import session from 'labhost/plugins/session'
export default { plugins: [files, session], rules: [{ method: 'session_revert', decision: 'allow' }] }`

const treeOf = (folder: string) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]))

function userWith(files: Record<string, string>) {
  const workspace = tempFolder(files)
  const user = testUser({ 'config.ts': config }, { LABHOST_CONFIG: 'config.ts', LABHOST_WORKSPACE: workspace })
  return { ...user, workspace }
}

test('a revert that is cut short by SIGKILL can be undone, and can be finished', async () => {
  const version = (text: string) =>
    Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`f${100 + index}`, `${text} ${index}`]))
  const [before, after] = [version('old'), { ...version('new'), 'only-new': 'never checkpointed' }]
  const user = userWith(before)
  const first = await user.serve()
  const session = await first.client.openSession()
  const { checkpoint_id } = (await session.call('session_create_checkpoint')).checkpoint
  for (const [name, text] of Object.entries(after)) writeFileSync(join(user.workspace, name), text)
  const { cell_id } = await session.call('kernel.execute', { code: 'import time; time.sleep(600)', wait: 0 })

  const reverting = session.call('session_revert', { checkpoint_id }).catch((error) => error)
  while (readFileSync(join(user.workspace, 'f105'), 'utf8') !== before.f105) await new Promise(setImmediate)
  first.child.kill('SIGKILL')
  await first.ended
  expect(await reverting).toMatchObject({ code: 'unavailable' })
  expect(treeOf(user.workspace)).toMatchObject({ f105: before.f105, f299: after.f299 })

  const { call } = await (await user.serve()).client.resumeSession(session.id)
  const { recovery } = await call('session_status')
  expect(recovery).toMatchObject({ status: 'revert_interrupted', revert: { checkpoint_id }, lost_cells: [cell_id] })
  await call('session_revert', { checkpoint_id: recovery.revert.undo_checkpoint_id })
  expect(treeOf(user.workspace)).toEqual(after)
  await call('session_revert', { checkpoint_id })
  expect(treeOf(user.workspace)).toEqual(before)
  expect(await call('session_status')).toMatchObject({ recovery: { status: 'recovered' } })
})

test('with no room for its copies, a revert changes no file and leaves no checkpoint', async () => {
  const user = userWith({ a: 'old' })
  const { checkpoint_id } = (await user.labhost(['call', 'session_create_checkpoint'])).json().result.checkpoint
  const [id = ''] = readdirSync(join(user.dataDir, 'sessions'))
  const copies = () => readdirSync(join(user.dataDir, 'sessions', id, 'blobs/checkpoints'))
  const stored = copies()
  writeFileSync(join(user.workspace, 'a'), 'new')
  writeFileSync(join(user.workspace, 'large'), Buffer.alloc(2 ** 24))

  // A limit on the size of files fails a write part-way, as a full disk does, and needs no root.
  const command = [
    process.execPath,
    join(checkout, 'dist/cli/main.js'),
    'call',
    'session_revert',
    JSON.stringify({ checkpoint_id }),
    '--session',
    id,
  ]
  const { stdout } = spawnSync('sh', ['-c', 'ulimit -f 8192 && exec "$@"', 'sh', ...command], {
    cwd: user.cwd,
    env: user.env,
    encoding: 'utf8',
  })
  expect(JSON.parse(stdout).error.message).toMatch(/no file was changed: EFBIG/)
  expect(copies()).toEqual(stored)
  expect(readdirSync(user.workspace)).toEqual(['a', 'large'])
  expect(readFileSync(join(user.workspace, 'a'), 'utf8')).toBe('new')
})
