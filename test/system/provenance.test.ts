import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import data from 'labhost/plugins/data'
import files from 'labhost/plugins/files'
import record from 'labhost/plugins/record'
import { beforeEach, describe, expect, test } from 'vitest'
import { lend, plugins, sha256 } from '../support/artifacts.ts'
import {
  evaluate,
  eventually,
  noticeKinds,
  printed,
  sandbox,
  sharedHost,
  tempFolder,
  testHost,
} from '../support/host.ts'
import { loopbackServer } from '../support/loopback.ts'

function helpers(host) {
  const put = (name, content) => writeFileSync(join(host.workspace, name), content)
  async function run(code) {
    const cell = await host.run(code)
    expect(cell.outputs.filter((output) => output.output_type === 'error')).toEqual([])
    return cell
  }
  const lineageOf = (path, more = '') =>
    evaluate(host, `host.lineage[host.save_artifact("${path}"${more})["version_id"]]`)
  return { put, run, lineageOf }
}

describe.for([{}, { sandbox: 'off' }])('files_written, with %o', (config) => {
  const host = sharedHost({ plugins, ...config })
  const { put, run } = helpers(host)
  const written = async (code) => (await run(code)).files_written

  test('holds what C libraries, subprocesses and the host wrote', async () => {
    expect(await written('import h5py, os\nwith h5py.File("c.h5", "w") as f: f["x"] = [1, 2]')).toEqual(['c.h5'])
    expect(await written('!mkdir -p new/deep && echo hi > new/deep/out.txt')).toEqual(['new/deep/out.txt'])
    expect(await written('os.system("touch new/deep/empty")')).toEqual(['new/deep/empty'])
    expect(await written('host.write_file("notes/plan.md", "x")')).toEqual(['notes/plan.md'])
    expect(await written('%%capture\nopen("inner.txt", "w").close()')).toEqual(['inner.txt'])
  })

  test('leaves out what was only read, was removed again, or could not be opened', async () => {
    const code = `
with h5py.File("c.h5") as f: f["x"][:]
open("scratch", "w").close(); os.remove("scratch")
try: open("notes/plan.md", "x")
except FileExistsError: pass`
    await run('import time; time.sleep(0.05)')
    expect(await written(code)).toEqual([])
  })

  test('leaves out what someone else wrote, between cells or during one that writes nothing', async () => {
    put('between.txt', 'x')
    expect(await written('open("mine.txt", "w").write("x")')).toEqual(['mine.txt'])
    const waiting = await host.run(
      'print("begun", flush=True)\nwhile not os.path.exists("theirs.txt"): time.sleep(0.01)',
      { wait: 0 },
    )
    const result = (wait) => host.call('kernel.result', { cell_id: waiting.cell_id, wait })
    await eventually(async () => expect((await result(0)).outputs).not.toEqual([]))
    put('theirs.txt', 'x')
    expect(await result(30)).toMatchObject({ status: 'ok', files_written: [] })
  })

  test('survives more events than the system will queue, and says when the list is cut', async () => {
    await run('os.mkdir("many")')
    const cell = await run('!cd many && seq 9000 | xargs touch && echo last > ../after.txt')
    expect(cell.files_written).toHaveLength(1000)
    expect(noticeKinds(cell)).toEqual(['files_incomplete'])
    expect(await host.call('save_artifact', { path: 'after.txt' })).toMatchObject({ producing_cell_id: cell.cell_id })
  })
})

test('with no sandbox, libraries and subprocesses are seen by the watcher, or else by looking', async () => {
  const host = await testHost({ plugins, sandbox: 'off' })
  const { put, run, lineageOf } = helpers(host)
  mkdirSync(join(host.workspace, 'reads'))
  for (const name of ['named.fa', 'reads/s1.fq', 'unrelated.doc']) put(name, name)
  await run('import os, subprocess; os.system("true")')
  await run(`
with open("merged", "w") as merged:
    subprocess.run(["cat", "named.fa", *(entry.path for entry in os.scandir("read" + "s"))], stdout=merged)
    os.system("cat unrelated.d?c > /dev/null")`)
  expect(await lineageOf('merged')).toMatchObject({
    inputs: ['named.fa', 'reads/s1.fq'].map((filename) => ({ filename, basis: 'watched' })),
    complete: false,
  })

  await run(`
from labhost_kernel.inspection import TOPICS
watcher = TOPICS["files"].__self__.tracker._watcher
watcher.close(); watcher.unwatched.append(watcher.root)`)
  expect((await run('!sleep 0.05; echo hi > unwatched.txt')).files_written).toEqual(['unwatched.txt'])
})

describe('a saved file', () => {
  const host = sharedHost({ plugins: [...plugins, record] })
  const { put, run, lineageOf } = helpers(host)
  const names = ({ inputs }) => inputs.map(({ filename }) => filename)
  beforeEach(() => host.call('kernel.restart'))

  test('names the cell that wrote it, and the files whose content went into it', async () => {
    for (const name of ['early.csv', 'by_host.txt', 'late.csv', 'grepped.txt']) put(name, `a\n${name}\n`)
    await run('rows = open("early.csv").read() + host.read_file("by_host.txt")["content"]\nopen("grepped.txt").read()')
    const producer = await run('open("out.txt", "w").write(rows)')
    await run('open("late.csv").read()')
    const lineage = await lineageOf('out.txt')
    expect(lineage).toMatchObject({
      producing_cell_id: producer.cell_id,
      producer_inferred: true,
      unresolved_inputs: [],
    })
    expect(lineage.code).toBe('open("out.txt", "w").write(rows)')
    expect(lineage.inputs).toMatchObject([
      { filename: 'early.csv', checksum: sha256('a\nearly.csv\n'), inferred: true, basis: 'read' },
      { filename: 'by_host.txt', inferred: true },
    ])

    const declared = await host.call('save_artifact', { path: 'late.csv' })
    expect(declared).toMatchObject({ producing_cell_id: null, inputs: [] })
    const only = await lineageOf('out.txt', `, input_version_ids=["${declared.version_id}"], infer_inputs=False`)
    expect(only.inputs).toMatchObject([{ filename: 'late.csv', inferred: false, basis: 'declared' }])
  })

  test('leads back through files that were written and read in one cell, and through C libraries', async () => {
    put('raw.txt', '3')
    await run(`
import h5py
with h5py.File("mid.h5", "w") as f: f["x"] = int(open("raw.txt").read())
with h5py.File("mid.h5") as f: x = f["x"][()]
open("end.txt", "w").write(str(x))
open("other.txt", "w").write("1"); host.save_artifact("other.txt"); host.prov_resolve_path("other.txt")
open("last.txt", "w").write(str(x + 1))`)
    const end = await lineageOf('last.txt')
    expect(names(end).sort()).toEqual(['mid.h5', 'raw.txt'])
    expect(end.script).not.toMatch(/end.txt|other.txt/)
    const { version_id } = end.inputs.find(({ filename }) => filename === 'mid.h5')
    expect(names(await host.call('lineage', { version_id }))).toEqual(['raw.txt'])
  })

  test('keeps an input that a cell overwrites, and never names other bytes than those that were read', async () => {
    const given = ['edited', 'replaced', 'gone', 'added_to', 'moved']
    for (const name of given) put(name, 'first')
    await run(`
import os
text = [open(name).read() for name in ${JSON.stringify(given)}]
open("replaced", "w").write("later"); os.remove("gone"); os.system("echo more >> added_to; mv moved away")
open("result", "w").write(str(text))`)
    put('edited', 'later')
    const { inputs, unresolved_inputs, complete } = await lineageOf('result')
    expect(inputs).toMatchObject(given.map((path) => ({ path, checksum: sha256('first') })))
    expect([unresolved_inputs, complete]).toEqual([[], true])
    expect(atob((await host.call('artifact_read', { version_id: inputs[2].version_id })).base64)).toBe('first')
  })

  test('has only the answers from outside that flowed into it', async () => {
    for (const service of ['used', 'unused']) {
      lend((store, call) => store.recordRemoteJob(call, { service, host: 'gpu1' }))
      await run(`${service} = host.borrow()`)
    }
    await run('open("jobs.txt", "w").write(str(used))')
    expect(await lineageOf('jobs.txt')).toMatchObject({ remote_jobs: [{ service: 'used' }], calls: ['borrow'] })
  })

  test.runIf(sandbox !== 'off')('is never one that someone else wrote while the cell was writing its own', async () => {
    const code = 'import os\nwith open("mine", "w") as file:\n    while not os.path.exists("theirs"): os.system("true")'
    const { cell_id } = await host.run(code, { wait: 0 })
    await eventually(() => expect(existsSync(join(host.workspace, 'mine'))).toBe(true))
    put('theirs', 'x')
    expect(await host.call('kernel.result', { cell_id })).toMatchObject({ files_written: ['mine'] })
    expect(await host.call('why', { path: 'theirs' })).toMatchObject({ producing_cell_id: null, complete: false })
  })

  test('has no producer once someone else has changed it, and inherits nothing across a restart', async () => {
    put('in.txt', 'x')
    const cell = await run('open("a.txt", "w").write(open("in.txt").read())')
    put('a.txt', 'edited by hand')
    expect(await lineageOf('a.txt')).toMatchObject({ producing_cell_id: null, inputs: [] })
    const declared = await lineageOf('a.txt', `, producing_cell_id="${cell.cell_id}"`)
    expect([declared.producer_inferred, names(declared)]).toEqual([false, ['in.txt']])
    await host.call('kernel.restart')
    lend((store, call) => store.recordRemoteJob(call, { service: 'fold', host: 'gpu1' }))
    const later = await run('host.borrow(); job = host.borrow(); open("b.txt", "w").write(str(job))')
    expect(await lineageOf('b.txt')).toMatchObject({
      inputs: [],
      remote_jobs: [{ host: 'gpu1', cell_id: later.cell_id, inferred: true }],
    })
    expect(await lineageOf('a.txt', `, producing_cell_id="${cell.cell_id}"`)).toMatchObject({ remote_jobs: [] })
  })

  test('counts an opened version and an imported module, and not a viewed image', async () => {
    put('table.csv', 'a\n1\n')
    put('helpers.py', 'ONE = 1')
    put('dot.svg', '<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>')
    const table = await host.call('save_artifact', { path: 'table.csv' })
    const cell = await run(`
import helpers
shown = host.view_image(path="dot.svg")
copy = host.artifact_path("${table.version_id}")
open("sum.txt", "w").write(open(copy).read() * helpers.ONE)`)
    expect(cell.outputs[0].data['image/svg+xml']).toContain('<svg')
    expect(await evaluate(host, 'shown')).toEqual({
      status: 'ok',
      rendered: true,
      path: join(host.workspace, 'dot.svg'),
      content_type: 'image/svg+xml',
    })
    expect((await lineageOf('sum.txt')).inputs).toMatchObject([
      { filename: 'helpers.py' },
      { version_id: table.version_id, basis: 'received' },
    ])
    expect(await evaluate(host, `len(host.lineage.graph("${table.version_id}", "down")["edges"])`)).toBe(1)
    const frame = await evaluate(
      host,
      'df = host.query("SELECT filename, 1 AS n FROM my_artifacts WHERE 0", df=True)\n[type(df).__name__, list(df.columns), list(host.query.schema())[0]]',
    )
    expect(frame).toEqual(['DataFrame', ['filename', 'n'], 'my_artifacts'])
  })
})

test('inputs in a mount are followed, and those past a limit are named', async () => {
  const mount = tempFolder({
    'small.txt': 'x',
    'medium.txt': 'x'.repeat(50),
    'large.txt': 'x'.repeat(500),
    'last.txt': 'x',
  })
  const limits = { inputSnapshotBytes: 10, inputChecksumBytes: 100, inferredInputs: 3 }
  const host = await testHost({ plugins, mounts: [mount], options: { data: limits } })
  const { run, lineageOf } = helpers(host)
  await run(
    `texts = [open(f"${mount}/{name}.txt").read() for name in ["small", "medium", "large", "last"]]
open("out", "w").write(str(texts))`,
  )
  const { inputs, unresolved_inputs } = await lineageOf('out')
  expect(inputs.map(({ path }) => path)).toEqual([join(mount, 'small.txt'), join(mount, 'medium.txt')])
  expect(unresolved_inputs.map(({ reason }) => reason)).toEqual(['too_large', 'too_many'])
  await expect(host.call('artifact_read', { version_id: inputs[1].version_id })).rejects.toThrow(/Only the checksum/)
})

test('an input that changed, and of which no copy was kept, is named as unresolved', async () => {
  const host = await testHost({ plugins: [files, data] })
  const { put, run } = helpers(host)
  put('edited', 'first')
  await run('open("result", "w").write(open("edited").read())')
  put('edited', 'later')
  const cell = await run('saved = host.save_artifact("result")')
  expect(await evaluate(host, 'saved')).toMatchObject({
    inputs: [],
    unresolved_inputs: [{ path: 'edited', reason: 'changed' }],
  })
  expect(cell.notices).toMatchObject([{ kind: 'lineage_incomplete', message: expect.stringContaining('"edited"') }])
  expect(await evaluate(host, 'host.lineage[saved["version_id"]]["complete"]')).toBe(false)
})

test('a lineage is not called complete if its steps were interrupted, or made a connection of their own', async () => {
  const { url } = await loopbackServer((_, response) => response.end('page'))
  const host = await testHost({ plugins, egress: { origins: [url] } })
  const { run, lineageOf } = helpers(host)
  await run('import time, urllib.request')
  await host.run('n = 0\nwhile True: n += 1; time.sleep(0.01)', { timeout: 1 })
  await run(`page = urllib.request.urlopen("${url}").read()
open("counted", "w").write(str(n)); open("fetched", "wb").write(page)`)
  expect((await lineageOf('counted')).gaps).toContainEqual(expect.stringContaining('was interrupted'))
  expect((await lineageOf('fetched')).gaps).toContainEqual(expect.stringContaining('a connection of its own'))
})

test('a loop that is followed uses its iterator just as Python does', async () => {
  const host = await testHost({ plugins })
  const code = `
class Rounds:
    begun = 0
    def __init__(self, size): self.size, self.n = size, 0
    def __iter__(self):
        Rounds.begun += 1; self.n = 0
        return self
    def __next__(self):
        self.n = (self.n + 1) % (self.size + 1)
        if not self.n: raise StopIteration
        return self.n
seen = []
for n in Rounds(3): seen.append(n)
if True:
    for n in Rounds(5000): seen.append(n)
def closing():
    try: yield 1
    finally: seen.append("closed")
for n in closing():
    abs(n); break
len(seen), Rounds.begun`
  expect(await evaluate(host, code)).toEqual([5004, 2])
})

test("a script that needs only a loop's header has what its body uses", async () => {
  const host = await testHost({ plugins })
  await host.run('scale = 3\nother = 4\nfor n in (order := sorted([2, 1])): print(n * scale)')
  await host.run('open("order.txt", "w").write(str(order))')
  const { script } = await host.call('why', { path: 'order.txt' })
  expect([script.includes('scale = 3'), script.includes('other')]).toEqual([true, false])
})

test('a long loop, which is followed only at first, runs as in Python', async () => {
  const host = await testHost({ plugins })
  const code = `seen = []
for n in range(3000):
    global last
    last = abs(n)
    if n % 2: continue
    seen.append(n)
else: seen.append("ended")
for n in range(3000):
    if abs(n) == 2500: break
else: seen.append("not broken")
def numbers():
    try: yield from range(3000)
    finally: seen.append("closed")
for m in numbers():
    if abs(m) == 2600: break
[seen == [*range(0, 3000, 2), "ended", "closed"], last, n, m]`
  expect((await host.run(code)).outputs).toMatchObject([{ data: { 'text/plain': '[True, 2999, 2500, 2600]' } }])
})

test('a child agent that was given only a kernel can still report provenance', async () => {
  const host = await testHost({ plugins })
  const child = host.narrow(host.session, { capabilities: ['kernel.execute'] })
  helpers(host).put('a', 'x')
  const code = 'print(host.prov_record("a")["frame_id"], hasattr(host, "query"))'
  const cell = await child.call('kernel.execute', { code })
  expect([printed(cell), noticeKinds(cell).includes('kernel_start')]).toEqual([`${child.frameId} False\n`, false])
})
