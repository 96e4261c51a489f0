import credentials from 'labhost/plugins/credentials'
import { expect, test } from 'vitest'
import { evaluate, eventually, printed, sharedHost } from '../support/host.ts'

const host = sharedHost({ plugins: [credentials], rules: [{ method: 'credentials.set', decision: 'allow' }] })

async function failuresOf(code) {
  const cell = await host.run(code)
  expect(cell.status).toBe('ok')
  return cell.notices.filter(({ kind }) => kind === 'command_failed').map(({ message }) => message)
}

test.each([
  '!COMMAND',
  'v = !COMMAND',
  '!!COMMAND',
  '%sx COMMAND',
  '%system COMMAND',
  '%%sx\nCOMMAND',
  '%%capture\n!COMMAND',
  '%%bash --no-raise-error\nCOMMAND',
  '%%sh --no-raise-error\nCOMMAND',
  '%%script sh --no-raise-error\nCOMMAND',
  'import os; os.system("COMMAND")',
  'from os import system; system(b"COMMAND")',
])('%j has a notice if it fails, and only then', async (code) => {
  expect(await failuresOf(code.replace('COMMAND', 'exit 3'))).toEqual([expect.stringMatching(/status 3: .*exit 3$/s)])
  expect(await failuresOf(code.replace('COMMAND', 'exit 0'))).toEqual([])
})

test('a missing program, a signal and a script in the background are told of', async () => {
  expect(await failuresOf('%%script no-such-program\nx')).toEqual([expect.stringContaining('status 127')])
  expect(await failuresOf('import os; os.system("kill -9 $$")')).toEqual([expect.stringContaining('signal 9')])
  const told = await failuresOf('%%bash --bg\nexit 4')
  await eventually(async () => expect(told.push(...(await failuresOf('pass')))).toBe(1))
  expect(told[0]).toContain('status 4')
})

test('many failures are counted', async () => {
  const told = await failuresOf('import os\nfor n in range(1, 14): os.system(f"exit {n}")')
  expect([told.length, told.at(-1)]).toEqual([11, '3 more shell commands failed.'])
})

test('secrets in the command are masked', async () => {
  await host.call('credentials.set', { name: 'key', value: 'known-to-the-host' })
  const [told] = await failuresOf('v = "known-to-" + "the-host"\n!API_TOKEN=abcd1234efgh false {v}')
  expect(told).toMatch(/API_TOKEN.\[redacted\] false \[redacted\]$/)
})

test('commands behave as they do in Jupyter', async () => {
  const cell = await host.run(
    'def f(local):\n    out = !echo $local é; exit 1\n    !echo {local}\n    print(out)\nf(7)',
  )
  expect(printed(cell)).toMatch(/^7\s+\['7 é'\]\n$/)
  const code = `import os, pickle
!exit 5
_exit_code, os.system("exit 2"), pickle.loads(pickle.dumps(os.system)) is os.system`
  expect(await evaluate(host, code)).toEqual([5, 512, true])
})
