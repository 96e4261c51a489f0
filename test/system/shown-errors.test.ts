import { expect, test } from 'vitest'
import { errorOf, printed, sharedHost } from '../support/host.ts'

const host = sharedHost()
const broken = 'class Broken:\n    def _repr_html_(self): return 1 / 0\n'

test.each([
  ['a figure', 'import matplotlib.pyplot as plt\nplt.title(r"$\\badmacro$");', 'ValueError'],
  ['a display', `${broken}display(Broken())`, 'ZeroDivisionError'],
  ['%%capture', '%%capture\n1 / 0', 'ZeroDivisionError'],
  ['%run', 'open("bad.py", "w").write("1 / 0")\n%run bad.py', 'ZeroDivisionError'],
  [
    'a thread',
    'import threading\nt = threading.Thread(target=lambda: 1 / 0)\nt.start(); t.join()',
    'ZeroDivisionError',
  ],
])('an exception that is shown for %s fails the cell', async (_, code, ename) => {
  const cell = await host.run(code)
  expect([cell.status, errorOf(cell).ename]).toEqual(['error', ename])
})

test('%tb only shows an old exception again', async () => {
  await host.run('1 / 0')
  expect((await host.run('%tb')).status).toBe('ok')
})

test("an earlier cell's thread does not fail this one", async () => {
  await host.run(
    'import threading\ngo = threading.Event()\nt = threading.Thread(target=lambda: go.wait() / 0)\nt.start()',
  )
  const cell = await host.run('go.set(); t.join()')
  expect([cell.status, printed(cell, 'stderr')]).toEqual(['ok', expect.stringContaining('ZeroDivisionError')])
})
