import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { printed, sharedHost } from '../support/host.ts'

const host = sharedHost()
const libc = 'import ctypes, os; libc = ctypes.PyDLL(None)\n'

test('what C leaves in its buffer is in the cell that wrote it', async () => {
  const cell = await host.run(`${libc}libc.puts(b"line"); os.write(2, b"warning"); libc.printf(b"rest");`)
  expect([printed(cell), printed(cell, 'stderr')]).toEqual(['line\nrest', 'warning'])
  expect((await host.run('pass')).outputs).toEqual([])
})

test('C can write any amount while it holds the GIL', async () => {
  const write = 'data = "µ".encode() * 10_000_000; libc.write(1, data, ctypes.c_size_t(len(data)));'
  const cell = await host.call('kernel.execute', { code: libc + write, timeout: 120 })
  expect(cell.status).toBe('ok')
  const file = /The whole is in (\S+),/.exec(cell.notices.map(({ message }) => message).join())[1]
  expect(readFileSync(file, 'utf8') === 'µ'.repeat(10_000_000)).toBe(true)
})

test('a subprocess can name its output /dev/stdout', async () => {
  const cell = await host.run('import os; print("a"); os.system("echo b; echo c > /dev/stdout"); print("d")')
  expect(printed(cell)).toBe('a\nb\nc\nd\n')
})

test.each([
  '!cat',
  '!read answer',
  '!read answer < /dev/tty',
  '!python -c "import getpass; getpass.getpass()"',
  '!seq 100 | more',
  '!sleep 300 & echo started',
  'lines = !cat',
  'import os; os.system("cat")',
])('%j waits for no input', async (code) => {
  expect(await host.call('kernel.execute', { code, timeout: 30 })).toMatchObject({ status: 'ok' })
})

test('an interrupt ends a shell escape, and its cell with it', async () => {
  const cell = await host.call('kernel.execute', { code: '!echo began; sleep 300\nprint("went on")', timeout: 3 })
  expect([cell.status, printed(cell).trim()]).toEqual(['timeout', 'began'])
  expect(printed(await host.run('import os; os.write(1, b"still heard");'))).toBe('still heard')
})

test('a library that aborts is heard', async () => {
  const cell = await host.run(`${libc}libc.puts(b"bad matrix"); libc.usleep(500_000); libc.abort()`)
  expect(cell.status).toBe('kernel_restarted')
  expect(cell.notices).toContainEqual({ kind: 'last_output', message: expect.stringContaining('bad matrix') })
})
