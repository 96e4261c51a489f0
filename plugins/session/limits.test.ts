import { existsSync, mkdirSync, readdirSync, statfsSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { tempFolder, testHost } from '../../test/support/host.ts'
import files from '../files/index.ts'
import session from './index.ts'

async function start(fileCount: number, options: object) {
  const workspace = tempFolder(Object.fromEntries(Array.from({ length: fileCount }, (_, n) => [`f${n}`, `${n}`])))
  const host = await testHost({ plugins: [files, session], workspace, options: { session: options } })
  const folder = join(host.settings.dataDir, 'sessions', host.session.id, 'blobs/checkpoints')
  return { ...host, copies: () => (existsSync(folder) ? readdirSync(folder) : []) }
}

/** Each look at the clock takes a fifth of a second, as each file may on a busy network disk. */
function slowTheClock() {
  let now = performance.now()
  vi.spyOn(performance, 'now').mockImplementation(() => (now += 200))
  onTestFinished(() => void vi.restoreAllMocks())
}

test.each([
  ['session_create_checkpoint', { checkpointFiles: 100 }],
  ['session_create_checkpoint', { checkpointBytes: 150 }],
  ['session_fork', { checkpointFiles: 100 }],
])('on a slow disk, %s past %j is refused and copies nothing', async (method, limit) => {
  const host = await start(101, limit)
  slowTheClock()
  await expect(host.call(method)).rejects.toMatchObject({ code: 'too_large' })
  expect(host.copies()).toEqual([])
})

test('on a slow disk, a checkpoint within the limits holds every file', async () => {
  const host = await start(70, { checkpointFiles: 70 })
  mkdirSync(join(host.workspace, 'node_modules'))
  writeFileSync(join(host.workspace, 'node_modules/not-counted'), '')
  slowTheClock()
  expect((await host.call('session_create_checkpoint')).checkpoint).toMatchObject({ file_count: 70, incomplete: null })
})

test('a file that a rule kept out of a checkpoint is counted, and outlasts a revert once the rule is gone', async () => {
  const config = { plugins: [files, session], workspace: tempFolder({ 'raw/a': '' }), dataDir: tempFolder() }
  const first = await testHost({ ...config, rules: [{ method: 'read_file', target: 'raw/*', decision: 'deny' }] })
  const { checkpoint } = await first.call('session_create_checkpoint')
  expect(checkpoint.left_out).toEqual([{ reason: 'denied', count: 1, paths: [] }])
  await first.close()

  const resumed = await (await testHost({ ...config, unattendedApproval: 'allow' })).resumeSession(first.session.id)
  await resumed.call('session_revert', { checkpoint_id: checkpoint.checkpoint_id })
  expect(readdirSync(join(config.workspace, 'raw'))).toEqual(['a'])
})

test('a checkpoint that the disk has no room for is refused before it copies', async () => {
  const host = await start(1, { fileBytes: 2 ** 50, checkpointBytes: 2 ** 50 })
  const { blocks, bsize } = statfsSync(host.settings.dataDir)
  truncateSync(join(host.workspace, 'f0'), Math.min(blocks * bsize + 1, 2 ** 43))
  const signal = AbortSignal.timeout(3000)
  await expect(host.call('session_create_checkpoint', {}, { signal })).rejects.toThrow('has room for')
  expect(host.copies()).toEqual([])
})
