import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { builtIn } from '../app/built-in.ts'
import { checkout, testUser, tokens } from './support/cli.ts'
import { eventually, printed } from './support/host.ts'
import { loopbackServer } from './support/loopback.ts'

const threeCells = 'print("one")\n# %%\ndef f(): return 1 / 0\nf()\n# %%\n"three"\n'

describe('run', () => {
  test('runs the offline example, and says where its figure is', async () => {
    const { status, stdout, stderr } = await testUser().labhost(['run', join(checkout, 'examples/offline.py')])
    expect([status, stdout.split('\n')[1]], stderr).toEqual([0, 'Doubling time: 1.5 h'])
    expect(existsSync(/Saved a figure: (.*\.png)/.exec(stderr)[1])).toBe(true)
  })

  test('stops at a failure, with a plain traceback on stderr', async () => {
    const { status, stdout, stderr } = await testUser({ 'a.py': threeCells }).labhost(['run', 'a.py'])
    expect([status, stdout]).toEqual([1, 'one\n'])
    expect(stderr).toMatch(/return 1 \/ 0[\s\S]*ZeroDivisionError[\s\S]*Cell 2 of 3/)
    expect(stderr).not.toContain('\u001b')
  })

  test('with --keep-going, --timeout and --json, reports every cell', async () => {
    const user = testUser({ 'a.py': `import time; time.sleep(600)\n# %%\n${threeCells}` })
    const ran = await user.labhost(['run', 'a.py', '--keep-going', '--json', '--timeout', '3'])
    expect(ran.status).toBe(1)
    const statuses = ['timeout', 'ok', 'error', 'ok'].map((status) => ({ status }))
    expect(ran.json()).toMatchObject({ session: expect.stringMatching(/^ses_/), status: 'timeout', cells: statuses })
  })

  test('streams output, and Ctrl-C interrupts the cell', async () => {
    const user = testUser({ 'a.py': 'import time\nprint("began", flush=True)\ntime.sleep(600)\n# %%\nprint("later")' })
    const { child, output, ended } = user.start(['run', 'a.py', '--keep-going'])
    await eventually(() => expect(output.stdout).toBe('began\n'))
    child.kill('SIGINT')
    expect(await ended).toMatchObject({
      status: 1,
      stdout: 'began\n',
      stderr: expect.stringContaining('KeyboardInterrupt'),
    })
  })
})

test('with --url, run and call are clients of a host that serves, which stops cleanly', async () => {
  const user = testUser({ 'a.py': 'kept = 6 * 7\nprint("ran")' })
  const { url, child, ended } = await user.serve()
  const remote = { LABHOST_URL: url, LABHOST_AGENT_TOKEN: tokens.agent }
  const { session } = (await user.labhost(['run', 'a.py', '--json'], remote)).json()
  const call = ['call', 'kernel.execute', '{"code": "print(kept)"}', '--session', session]
  expect(printed((await user.labhost(call, remote)).json().result)).toBe('42\n')
  expect(printed((await user.labhost(call)).json().result)).toBe('42\n')

  child.kill('SIGTERM')
  expect(await ended).toMatchObject({ status: 0 })
  const resumed = (await user.labhost(call)).json().result
  expect(resumed.notices).toContainEqual({
    kind: 'kernel_restarted',
    message: expect.stringContaining('variables lost'),
  })
})

describe('a config', () => {
  test('that is merely found loads only once it is trusted, and what it logs stays off stdout', async () => {
    const user = testUser({ 'host.config.ts': 'console.log("loaded")\nexport default { plugins: [] as never[] }' })
    const refused = await user.labhost(['plugins', '--json'])
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('labhost trust') })
    expect(refused.stderr).not.toContain('loaded')
    await user.labhost(['trust'])
    expect((await user.labhost(['plugins', '--json'])).json().plugins.map(({ id }) => id)).toEqual(
      builtIn.map(({ id }) => id),
    )
    expect(await user.labhost(['init'])).toMatchObject({ status: 2, stderr: expect.stringContaining('already exists') })
  })

  test('may import JavaScript of either kind, with no package.json to say which', async () => {
    const user = testUser({
      'lab.js': `import read from './old.js'\nimport write from './new.js'\nexport default { rules: [read, write] }`,
      'old.js': `module.exports = { method: 'todo_read', decision: 'deny' }`,
      'new.js': `export default { method: 'todo_write', decision: 'deny' }`,
    })
    for (const call of [['todo_read'], ['todo_write', '{"todos": []}']])
      expect((await user.labhost(['--config', 'lab.js', 'call', ...call])).json().error.code).toBe('denied')
  })

  test("that init wrote works, and the user's own deny rules still apply", async () => {
    const user = testUser()
    const env = { XDG_CONFIG_HOME: join(user.home, '.config') }
    const own = join(user.home, process.platform === 'darwin' ? 'Library/Preferences' : '.config', 'labhost')
    mkdirSync(own, { recursive: true })
    writeFileSync(join(own, 'host.config.ts'), 'export default { rules: [{ method: "todo_*", decision: "deny" }] }')
    await user.labhost(['init'], env)
    const { findings } = (await user.labhost(['doctor', '--json'], env)).json()
    expect(findings).toContainEqual({ status: 'ok', subject: 'config', message: join(user.cwd, 'host.config.ts') })
    expect((await user.labhost(['call', 'todo_read'], env)).json().error.code).toBe('denied')
  })
})

test('sessions, methods and the audit can be listed', async () => {
  const { labhost } = testUser()
  const id = (await labhost(['sessions', 'new', 'mine'])).stdout.trim()
  expect(await labhost(['call', 'todo_read', '--session', 'mine'])).toMatchObject({
    status: 0,
    stdout: '{"result":{"todos":[]}}\n',
  })
  await labhost(['call', 'todo_raed', '--session', id])
  expect((await labhost(['sessions'])).stdout).toMatch(new RegExp(`${id} +mine`))
  expect((await labhost(['methods', 'kernel.execute'])).stdout).toMatch(/code +string +required/)
  const exported = await labhost(['audit', '--json', '--session', 'mine', '--status', 'error', '--since', '1h'])
  expect(exported.stdout.trimEnd().split('\n').map(JSON.parse)).toMatchObject([
    { method: 'todo_raed', surface: 'cli', error_code: 'unknown_method' },
  ])
})

describe('bad input gets one clear message', () => {
  const files = {
    'a.py': '1',
    'broken.ts': 'export default {',
    'wrong.ts': 'export default { prot: 1 }',
    'a.ipynb': 'x',
  }
  test.each([
    [['plugins', '--config', 'broken.ts'], {}, 2, 'broken.ts'],
    [['plugins', '--config', 'wrong.ts'], {}, 2, 'Unknown setting "prot"'],
    [['plugins', '--flag', 'nonsense'], {}, 2, 'Unknown flag'],
    [['plugins', '--data-dir', 'a.py'], {}, 2, '--data-dir'],
    [['run', 'a.ipynb'], {}, 2, 'not a notebook'],
    [['run', 'a.py', '--timeout', 'soon'], {}, 2, 'number of seconds'],
    [
      ['run', 'a.py', '--keep-going'],
      { LABHOST_KERNEL_PYTHON: '/no/python' },
      1,
      '/no/python (from LABHOST_KERNEL_PYTHON',
    ],
    [['call', 'todo_read', '{'], {}, 2, 'not valid JSON'],
    [['call', 'todo_read', '{"x": 1}'], {}, 1, 'Unknown argument'],
    [['rnu'], {}, 2, 'Did you mean run?'],
  ])('%j', async (args, env, status, words) => {
    const ran = await testUser(files).labhost(args, env)
    expect([ran.status, ran.stdout + ran.stderr]).toEqual([status, expect.stringContaining(words)])
    expect(ran.stderr).not.toMatch(/^\s+at /m)
    expect(ran.stderr.match(/^labhost: /gm)?.length ?? 0).toBeLessThan(2)
  })

  test('a busy port', async () => {
    const { port } = await loopbackServer()
    const ran = await testUser().labhost(['serve', '--port', String(port)])
    expect(ran).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(`Port ${port} is already in use`),
    })
  })
})
