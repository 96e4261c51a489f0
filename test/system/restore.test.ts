import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineMethod, definePlugin, z } from 'labhost'
import files from 'labhost/plugins/files'
import { expect, test } from 'vitest'
import { errorOf, evaluate, eventually, noticeKinds, printed, testHost } from '../support/host.ts'

async function setUp(config = {}) {
  const sent: string[] = []
  const ask = defineMethod({
    name: 'ask',
    summary: 'x',
    input: z.strictObject({ question: z.string() }),
    output: z.string(),
    policy: { effect: 'network', default: 'allow' },
  })
  const activate = () => ({ ask: ({ question }) => `answer ${sent.push(question)}` })
  const oracle = definePlugin({ id: 'oracle', apiVersion: 1, methods: { ask }, activate })
  const host = await testHost({ plugins: [files, oracle], ...config })
  async function run(code: string) {
    const cell = await host.run(code)
    expect(errorOf(cell)).toBeUndefined()
    return cell
  }
  const at = (name: string) => join(host.workspace, name)
  const folder = join(host.settings.dataDir, 'sessions', host.session.id, 'blobs/variables')
  const restart = () => host.call('kernel.restart')
  return { host, run, at, sent, restart, snapshots: () => readdirSync(folder).map((name) => join(folder, name)) }
}

test('a crash names the method, which brings back values, aliases, functions and classes', async () => {
  const { host, run, at } = await setUp()
  writeFileSync(at('in.txt'), '3')
  await run('import os, numpy as np\nn = int(open("in.txt").read())\nprint("shown once")')
  await run('class Box:\n    def __init__(self, x): self.x = x\ndef twice(x): return 2 * x * n')
  await run('rows = [n]\nsame = rows\nbox = Box(np.arange(n))\ngone = 1')
  await run('same.append(twice(1))\ndel gone\nnp.random.seed(n)\nnoise = np.random.rand(2).tolist()')
  const noise = await evaluate(host, 'noise')
  const crashed = await host.run('os._exit(1)')
  expect(JSON.stringify([crashed.notices, (await host.run('1')).notices])).toContain('kernel.restore()')

  const restored = ['Box', 'box', 'n', 'noise', 'np', 'os', 'rows', 'same', 'twice']
  const cell = await run('import json; print(json.dumps(host.kernel.restore()))')
  expect(JSON.parse(printed(cell))).toEqual({ restored, different: {}, lost: {} })
  expect(await evaluate(host, 'rows, same is rows, isinstance(box, Box), twice(2), noise, "gone" in dir()')).toEqual([
    [3, 6],
    true,
    true,
    12,
    noise,
    false,
  ])
})

test('nothing outside happens twice', async () => {
  const { host, run, at, sent, restart } = await setUp()
  await run('answer = host.ask("why").upper()')
  await run('import subprocess\nwith open("log", "a") as log: count = log.write("once")')
  await run('stamp = subprocess.check_output("echo ran >> runs; date +%N", shell=True, text=True)')
  const before = await evaluate(host, 'answer, count, stamp')
  const times = () => ['log', 'runs'].map((name) => statSync(at(name), { bigint: true }).ctimeNs)
  const written = times()
  await restart()

  const result = await host.call('kernel.restore')
  expect(result).toEqual({
    restored: ['answer', 'count', 'stamp', 'subprocess'],
    different: {},
    lost: { log: expect.stringContaining('wrote or removed a file, so it is not run again') },
  })
  expect(await evaluate(host, 'answer, count, stamp')).toEqual(before)
  expect([sent, times(), readFileSync(at('runs'), 'utf8')]).toEqual([['why'], written, 'ran\n'])
})

test('a step that would write only now is stopped', async () => {
  const { host, run, at, restart } = await setUp()
  writeFileSync(at('level'), '1')
  await run('x = 1 if open("level").read() == "1" else open("kept", "w").write("lost")')
  writeFileSync(at('level'), '2')
  writeFileSync(at('kept'), 'mine')
  await restart()
  expect((await host.call('kernel.restore')).lost).toEqual({ x: expect.stringMatching(/would now change .*kept/) })
  expect(readFileSync(at('kept'), 'utf8')).toBe('mine')
})

test('a value that comes out otherwise is said to, with the cause', async () => {
  const { host, run, at, restart } = await setUp()
  for (const name of ['edited', 'gone']) writeFileSync(at(name), 'first')
  await run('import os, uuid\nfresh = uuid.uuid4().hex\ntext = open("edited").read()\nold = open("gone").read()')
  await run('os.remove("gone")')
  writeFileSync(at('edited'), 'later')
  await restart()
  const cell = await run('result = host.kernel.restore(["fresh", "text", "old", "never"])')
  expect(noticeKinds(cell)).toEqual(expect.arrayContaining(['variables_lost', 'variables_differ']))
  expect(await evaluate(host, 'result')).toEqual({
    restored: [],
    different: { fresh: expect.stringContaining('no seed'), text: expect.stringContaining('edited') },
    lost: { old: expect.stringContaining('FileNotFoundError'), never: 'No cell had bound it.' },
  })
})

test('before= undoes a mistake to one variable, and leaves the others', async () => {
  const { host, run, restart } = await setUp()
  await run('import pandas as pd\nsize = 4\ntable = pd.DataFrame({"x": range(size)})')
  await run('table["y"] = table.x * 2')
  const mistake = await run('size = 0\ntable.drop(columns="y", inplace=True)\ntable = table.head(size)')
  const undone = await host.call('kernel.restore', { names: ['table'], before: mistake.cell_id })
  expect(undone).toEqual({ restored: ['table'], different: {}, lost: {} })
  expect(await evaluate(host, 'table.y.tolist(), size')).toEqual([[0, 2, 4, 6], 0])

  await run('total = int(table.y.sum()) + size')
  await restart()
  expect((await host.call('kernel.restore', { names: ['total'] })).restored).toEqual(['total'])
  expect(await evaluate(host, 'total, "table" in dir()')).toEqual([12, false])
  await expect(host.call('kernel.restore', { before: 'cell_x' })).rejects.toThrow(/There is no cell "cell_x"/)
})

test('a slow value is loaded from its snapshot, and later steps are run on it', async () => {
  const { host, run, restart, snapshots } = await setUp()
  await run('import time\nclass Fit:\n    def __init__(self): time.sleep(2.1); self.at = [time.time()]')
  await run('fit = Fit()')
  await run('count = len(fit.at) + 1')
  const before = await evaluate(host, 'fit.at, count')
  await eventually(() => expect(snapshots()).toHaveLength(1))
  await restart()
  expect(await host.call('kernel.restore')).toMatchObject({ different: {}, lost: {} })
  expect(await evaluate(host, 'fit.at, count')).toEqual(before)
})

test('snapshots stay within their quota, and the oldest make room', async () => {
  const { host, run, restart, snapshots } = await setUp({ options: { restore: { snapshotBytes: 250_000 } } })
  await run('import subprocess')
  for (const [name, size] of Object.entries({ a: 100_000, b: 100_000, c: 100_000, huge: 300_000 }))
    await run(`${name} = subprocess.check_output("head -c ${size} /dev/urandom", shell=True)`)
  await restart()
  const { restored, lost } = await host.call('kernel.restore')
  expect([restored, Object.keys(lost)]).toEqual([
    ['b', 'c', 'subprocess'],
    ['a', 'huge'],
  ])
  expect(snapshots().reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThanOrEqual(250_000)
})

test('a value that cannot be pickled is not tried again at each cell', async () => {
  const { host, run } = await setUp()
  await run('import os\nclass Odd:\n    def __reduce__(self): os.environ["TRIES"] += "x"; raise TypeError')
  await run('os.environ["TRIES"] = ""\nrows = [Odd(), os.system("true")]')
  for (const _ of [1, 2]) await run('rows.append(1)')
  expect(await evaluate(host, 'os.environ["TRIES"]')).toBe('x')
})

test('with no sandbox, no snapshot is taken, and values are only computed again', async () => {
  const { host, run, restart, snapshots } = await setUp({ sandbox: 'off' })
  await run('import subprocess\nn = 6 * 7\nsaid = subprocess.check_output(["echo"])')
  await restart()
  const { restored, lost } = await host.call('kernel.restore')
  expect([restored, Object.keys(lost)]).toEqual([['n', 'subprocess'], ['said']])
  expect(snapshots).toThrow(/ENOENT/)
})

test('a restore whose kernel dies is unavailable, and works when it is tried again', async () => {
  const { host, run, at, restart } = await setUp()
  await run('import os')
  await run('kept = os._exit(1) if os.path.exists("fatal") else 42')
  await restart()
  writeFileSync(at('fatal'), '')
  await expect(host.call('kernel.restore')).rejects.toMatchObject({ code: 'unavailable' })
  rmSync(at('fatal'))
  expect((await host.call('kernel.restore')).restored).toContain('kept')
})
