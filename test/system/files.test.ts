import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import files from 'labhost/plugins/files'
import { expect, onTestFinished, test } from 'vitest'
import { tempFolder, testHost } from '../support/host.ts'

/** Makes `data` the folder and the link by turns, resting for a random moment on each, and prints its progress. */
const swapper = `
const { renameSync, rmSync, writeSync } = require('node:fs')
const rest = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.random() ** 4 * 2)
function put(name) {
  for (;;) {
    try { return renameSync(name, 'data') } catch {}
    // A write that found no folder there has made its own.
    try { rmSync('data', { recursive: true }) } catch {}
  }
}
for (let swaps = 1; ; swaps++) {
  for (const name of ['folder', 'link']) {
    put(name)
    rest()
    renameSync('data', name)
  }
  if (swaps % 100 === 0) writeSync(1, '.')
}`

test.each([undefined, 'libc'])('10,000 swaps of a folder for a link let nothing escape (via %s)', async (openVia) => {
  const outside = tempFolder({ 'x.txt': 'outside', 'only-outside.txt': 'outside' })
  const workspace = tempFolder({ 'folder/x.txt': 'inside' })
  symlinkSync(outside, join(workspace, 'link'))
  const host = await testHost({ plugins: [files], workspace, options: { files: { openVia } } })
  const child = spawn(process.execPath, ['-e', swapper], { cwd: workspace, stdio: ['ignore', 'pipe', 'inherit'] })
  const exited = once(child, 'exit')
  onTestFinished(async () => void (child.kill() && (await exited)))
  let swaps = 0
  child.stdout.on('data', (dots) => (swaps += 100 * dots.length))

  const calls: [string, object][] = [
    ['read_file', { path: 'data/x.txt' }],
    ['write_file', { path: 'data/new.txt', content: 'written' }],
    ['edit_file', { path: 'data/x.txt', old_string: 'side', new_string: 'side!' }],
    ['list_dir', { path: 'data' }],
    ['glob', { pattern: '**' }],
    ['grep', { pattern: 'outside' }],
  ]
  const seen = new Set<string>()
  const keepCalling = async ([method, input]: [string, object]) => {
    while (swaps < 10_000 && child.exitCode === null) {
      const outcome = await host.call(method, input).then(
        (result) => ({ result, code: 'ok' }),
        ({ code }) => ({ result: {}, code }),
      )
      seen.add(`${method} ${outcome.code}`)
      expect(JSON.stringify(outcome.result)).not.toContain('outside')
      if (method === 'grep') expect(outcome.result.total_count ?? 0).toBe(0)
      await new Promise(setImmediate)
    }
  }
  await Promise.all(calls.map(keepCalling))

  expect(swaps).toBeGreaterThanOrEqual(10_000)
  expect([...seen]).toEqual(
    expect.arrayContaining(['read_file ok', 'read_file denied', 'write_file ok', 'write_file denied', 'grep ok']),
  )
  expect(readdirSync(outside)).toEqual(['only-outside.txt', 'x.txt'])
  expect(readFileSync(join(outside, 'x.txt'), 'utf8')).toBe('outside')
})

test('a workspace of 200,000 files works', async () => {
  // What is found is checked here, and how fast in the benchmarks, so a busy machine must not cut a scan short.
  const host = await testHost({
    plugins: [files],
    limits: { callSeconds: 3600 },
    options: { files: { scanSeconds: 3600 } },
  })
  for (let folder = 0; folder < 2000; folder++) {
    mkdirSync(join(host.workspace, `run-${folder}`))
    for (let file = 0; file < 100; file++)
      writeFileSync(join(host.workspace, `run-${folder}/${file}.txt`), `sample ${folder} ${file}\n`)
  }
  const whole = { scan_truncated: false }
  expect(
    await host.call('edit_file', { path: 'run-1999/99.txt', old_string: 'sample', new_string: 'needle' }),
  ).toMatchObject({ replaced: 1 })
  expect(await host.call('read_file', { path: 'run-1999/99.txt' })).toMatchObject({ content: 'needle 1999 99\n' })
  expect(await host.call('glob', { pattern: '**/*.txt' })).toMatchObject({
    count: 1000,
    total_count: 200_000,
    ...whole,
  })
  expect(await host.call('grep', { pattern: 'needle' })).toMatchObject({
    matches: [{ file: 'run-1999/99.txt' }],
    ...whole,
  })
  symlinkSync('../run-7', join(host.workspace, 'run-1000/.ssh'))
  await expect(host.call('read_file', { path: 'run-7/1.txt' })).rejects.toThrow(/secret/)
})
