import { execFileSync } from 'node:child_process'
import { existsSync, mkdtempSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { CannotRun, supervise, untilExit, Watchdog } from './process-tree.ts'

const node = (code, options) => supervise({ program: process.execPath, args: ['-e', code], cwd: '/', env: {} }, options)
const patiently = { timeout: 20_000 }

function isRunning(pid) {
  const states = execFileSync('ps', ['-A', '-o', 'pid=,stat='], { encoding: 'utf8' })
  return new RegExp(`^ *${pid} +[^Z ]`, 'm').test(states)
}

test.each([false, true])('a descendant that left the group is ended too (graceful: %s)', async (graceful) => {
  const scratch = mkdtempSync(join(tmpdir(), 'tree-'))
  const running = await node(
    `process.on('SIGTERM', () => console.log('warned'))
     console.log(child_process.spawn('/bin/sleep', ['60'], { detached: true }).pid)
     setInterval(() => {}, 1000)`,
    { watchdog: new Watchdog({ scratch, graceful }) },
  )
  await expect.poll(running.log, patiently).toMatch(/^\d+$/)
  const descendant = running.log()
  expect(isRunning(descendant)).toBe(true)
  await running.end()
  expect(await running.exited).toEqual({ code: null, signal: 'SIGKILL' })
  expect(running.log().includes('warned')).toBe(graceful)
  await expect.poll(() => isRunning(descendant), patiently).toBe(false)
  expect(existsSync(scratch)).toBe(false)
})

test('what a process leaves in its group ends with it', async () => {
  const running = await node(`console.log(child_process.spawn('/bin/sleep', ['60']).pid); process.exit(3)`)
  const { ok, log } = await untilExit(running, new AbortController().signal)
  expect({ ok, log }).toEqual({ ok: false, log: expect.stringMatching(/^\d+$/) })
  await expect.poll(() => isRunning(log), patiently).toBe(false)
})

test('a program that is missing is named', async () => {
  const starting = supervise({ program: '/no/such', args: [], cwd: '/', env: {} })
  await expect(starting).rejects.toEqual(new CannotRun('Cannot run /no/such in /: ENOENT.'))
})
