import { expect, test } from 'vitest'
import { evaluate, testHost } from '../support/host.ts'

const limited = (kernel: object, sandbox = 'required') => testHost({ sandbox, options: { kernel } })
const maxMemoryBytes = 400 * 2 ** 20
// Each stops at 1 GiB, so that a host that lets it run harms nothing.
const fill = 'held = [b"x" * 2**20 for _ in range(1024)]; time.sleep(20)'

test.each([
  ['the cell itself', fill, 'required'],
  ['the cell itself, with no sandbox', fill, 'off'],
  [
    'its subprocesses together',
    `[p.wait() for p in [subprocess.Popen([sys.executable, "-c", 'import time; held = b"x" * 2**27; time.sleep(20)']) for _ in range(8)]]`,
    'required',
  ],
  ['files in shared memory', '!head -c 1G /dev/zero > /dev/shm/big; sleep 20', 'required'],
])('a kernel is ended when too much memory is taken by %s', async (_, code, sandbox) => {
  const host = await limited({ maxMemoryBytes }, sandbox)
  await host.run('import subprocess, sys, time')
  const cell = await host.run(code)
  expect([cell.status, cell.notices.at(-1)?.message]).toEqual([
    'kernel_restarted',
    expect.stringContaining('ran out of memory'),
  ])
  expect(await evaluate(host, '1 + 1')).toBe(2)
})

test('pages that forked workers share, and a mapped file, are not held against it', async () => {
  const host = await limited({ maxMemoryBytes })
  const cell = await host.run(`import mmap, multiprocessing, time
shared = b"x" * 2**27
with open("big", "w+b") as file:
    file.truncate(2**29)
    mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    mapped.find(b"x")
with multiprocessing.get_context("fork").Pool(6) as pool:
    pool.map(time.sleep, [1.5] * 6)`)
  expect(cell.status).toBe('ok')
})

test('a kernel that starts too many processes is ended', async () => {
  const host = await limited({ maxProcesses: 30 })
  const cell = await host.run('%%bash\nfor n in $(seq 60); do sleep 20 & done; wait')
  expect([cell.status, cell.notices.at(-1)?.message]).toEqual([
    'kernel_restarted',
    expect.stringContaining('over 30 processes'),
  ])
})
