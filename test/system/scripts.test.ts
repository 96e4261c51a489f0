import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { printed, tempFolder } from '../support/host.ts'

const analysis = `
import atexit, multiprocessing, pathlib, sys
import helpers

def scaled(n):
    assert host.list_dir(".")["count"]
    return n * helpers.scale

def save(values):
    pathlib.Path("out.txt").write_text(repr(values))
    host.save_artifact("out.txt")

if __name__ == "__main__":
    offset = int(sys.argv[1]) + int((pathlib.Path(__file__).parent / "offset.txt").read_text())
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        values = pool.map(scaled, [int(line) + offset for line in sys.stdin])
    print(values)
    atexit.register(save, values)
    sys.exit(0)
`

test('a run with arguments, stdin, a module and workers replays from its crate', async () => {
  const user = testUser({ 'nb/a.py': analysis, 'nb/helpers.py': 'scale = 2', 'nb/offset.txt': '100' })
  const { child, ended } = user.start(['run', 'nb/a.py', '--json', '--', '10'])
  child.stdin.end('1\n2\n')
  const ran = await ended
  expect([ran.status, printed(ran.json().cells[0])], ran.stderr).toEqual([0, '[222, 224]\n'])

  await user.labhost(['export', ran.json().session, '--format', 'crate', '--out', 'a.zip'])
  const replayed = await testUser().labhost(['replay', join(user.cwd, 'a.zip'), '--json'])
  expect(replayed.json(), replayed.stderr).toMatchObject({
    cells: [{ replayed: 'ok' }],
    artifacts: expect.arrayContaining([expect.objectContaining({ filename: 'out.txt', status: 'identical' })]),
  })
})

test('cells show their last expression, and may hold magics and await', async () => {
  const script =
    '"""About it."""\n# %%\n%env A=1\nimport asyncio\nawait asyncio.sleep(0, 42)\n# %%\n7;\n# %%\n%%capture\n8'
  expect(await testUser({ 'a.py': script }).labhost(['run', 'a.py'])).toMatchObject({
    status: 0,
    stdout: 'env: A=1\n42\n',
  })
})

test('input() does not wait on a pipe that nobody writes to', async () => {
  const { ended } = testUser({ 'a.py': 'input()' }).start(['run', 'a.py'])
  expect(await ended).toMatchObject({ status: 1, stderr: expect.stringContaining('EOFError: labhost run passes') })
})

test('a module beside a script outside the sandbox has a remedy, which works', async () => {
  const folder = tempFolder({ 'a.py': 'import helpers', 'helpers.py': 'print("found")' })
  const run = (...options) => testUser().labhost(['run', join(folder, 'a.py'), ...options])
  expect((await run()).stderr).toContain(`Add --mount ${folder}.`)
  expect((await run('--mount', folder)).stdout).toBe('found\n')
})

test('a class that cannot be sent to a worker fails at once, with the remedy', async () => {
  const script = `import multiprocessing, sys
sys.modules["cloudpickle"] = None
class Well: pass
with multiprocessing.get_context("spawn").Pool(1) as pool:
    pool.map(repr, [Well()])`
  expect(await testUser({ 'a.py': script }).labhost(['run', 'a.py'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Run %pip install cloudpickle'),
  })
})
