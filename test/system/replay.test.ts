import { chmodSync, cpSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { replay, resealed, saved, statusesOf, tapeOf, unzip, zipped } from '../support/crates.ts'
import { errorOf, printed, tempFolder, testHost } from '../support/host.ts'
import { loopbackServer } from '../support/loopback.ts'

async function runAll(host, cells: string[]) {
  for (const code of cells) expect(errorOf(await host.run(code)), code).toBeUndefined()
}

const exportOf = async (host, more = {}) => (await host.call('session_export', { format: 'crate', ...more })).path
const filesOf = ({ files }) => Object.fromEntries(files.map(({ path, status }) => [path, status]))
const manifestOf = (entries) => JSON.parse(entries['record.json'])

test('a file that only a missing tool would write again does not pass', async () => {
  const tools = tempFolder({ 'bin/de-tool': '#!/bin/sh\nprintf "gene,p\\nA,1\\n" > de.csv\n' })
  chmodSync(join(tools, 'bin/de-tool'), 0o755)
  // A folder that PYTHONPATH names is the system's, and no mount.
  const env = { PATH: `${tools}/bin:${process.env.PATH}`, PYTHONPATH: tools }
  const host = await testHost({ workspace: tempFolder({ 'de.csv': 'gene,p\nA,1\n' }), env })
  await runAll(host, ['print(open("de.csv").read())', '!de-tool', 'host.save_artifact("de.csv")'])
  const crate = await exportOf(host)
  expect(manifestOf(await unzip(crate)).programs).toContainEqual(
    expect.objectContaining({ name: 'de-tool', sha256: expect.stringMatching(/^\w{64}$/) }),
  )

  const elsewhere = await testUser().labhost(['replay', crate, '--json'])
  expect(elsewhere.status).toBe(3)
  expect(elsewhere.stderr).toContain('Missing. The program de-tool')
  expect(elsewhere.json().files).toMatchObject([
    { status: 'missing', detail: expect.stringContaining('did not write') },
  ])
  expect(statusesOf(elsewhere.json())).not.toContain('de.csv identical')

  expect(await replay(host, crate)).toMatchObject({ status: 'identical', files: [{ status: 'identical' }] })
  writeFileSync(join(tools, 'bin/de-tool'), '#!/bin/sh\ntouch de.csv\n')
  expect(await replay(host, crate)).toMatchObject({
    status: 'different',
    files: [{ status: 'missing' }],
    notes: [expect.stringMatching(/other builds.*de-tool/)],
  })
})

test('beside a result that differs, and only then, a change in the threads is named', async () => {
  const recorded = async (code: string) => {
    const host = await testHost({ env: { OMP_NUM_THREADS: '3' } })
    await runAll(host, [`import os\nopen("out.txt", "w").write(${code})`])
    return exportOf(host)
  }
  const notesOf = async (crate: string) =>
    (await testUser({}, { OMP_NUM_THREADS: '5' }).labhost(['replay', crate, '--json'])).json().notes
  const affected = await recorded('os.environ["OMP_NUM_THREADS"]')
  expect(manifestOf(await unzip(affected)).kernels).toMatchObject([
    {
      processor: {
        model: expect.stringMatching(/\w/),
        cores: expect.any(Number),
        settings: { OMP_NUM_THREADS: '3' },
      },
    },
  ])
  expect(await notesOf(affected)).toEqual([
    'Linear algebra may round differently here. OMP_NUM_THREADS was 3, and is 5 here.',
  ])
  expect(await notesOf(await recorded('"the same"'))).toEqual([])
})

test('what was written and submitted is compared though nobody saved it, and the first step to part is named', async () => {
  const script = `
import os, numpy as np, pandas as pd, time
began = time.time()
table = pd.DataFrame({"gene": list("abc"), "score": [1.0, 2.0, 3.0]})
# %%
noise = 0.25 + int.from_bytes(os.urandom(4), "big") / 2**40
# %%
table.loc[1, "score"] += noise
table.to_csv("result.csv", index=False)
np.save("result.npy", table["score"].to_numpy())
open("steady.txt", "w").write("same")
print(began)
host.submit_output({"metrics": {"n": 3, "noise": noise}}, ["Scored the genes"])
`
  const user = testUser({ 'a.py': script, 'quiet.py': 'print(1)' })
  const exported = async (file: string) => {
    const { session } = (await user.labhost(['run', file, '--json'])).json()
    await user.labhost(['export', session, '--out', `${file}.zip`])
    return `${file}.zip`
  }
  const crate = await exported('a.py')
  const entries = await unzip(join(user.cwd, crate))
  expect(Object.keys(entries)).toContainEqual(expect.stringMatching(/^outputs\/\w+\/result.csv$/))
  expect(String(entries['requirements.txt'])).toMatch(/^pandas==\d/m)
  expect(manifestOf(entries).locks[0].packages).toContainEqual(
    expect.objectContaining({ name: 'pandas', contents_sha256: expect.stringMatching(/^\w{64}$/) }),
  )

  const replayed = await user.labhost(['replay', crate])
  expect(replayed.status).toBe(1)
  for (const line of [
    /result.csv +different +1 of 8 values differ, by at most [\d.e-]+, in row 3, column score/,
    /result.npy +different +1 of 3 values differ, by at most/,
    /steady.txt +identical/,
    /\(the submission\) +different +output.metrics.noise was 0.25\d+, and is 0.25/,
    /first part in cell 2. The variable noise has another value.\n +noise = 0.25/,
    /Cell 3 printed something else/,
  ])
    expect(replayed.stdout).toMatch(line)

  expect(await user.labhost(['replay', await exported('quiet.py')])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('Nothing was compared'),
  })
})

test('chance and dates repeat in a replay, and in no other run', async () => {
  const cells = [
    'import random, secrets, gzip, numpy as np, matplotlib.pyplot as plt',
    'unused = np.random.default_rng().random()',
    `drawn = [random.random(), random.Random().random(), np.random.rand(), list(set("abcdefghijkl"))]
drawn += [np.random.default_rng().random() for _ in range(2)] + [np.random.RandomState().rand()]
print(drawn)
open("drawn.txt", "w").write(repr(drawn))`,
    `plt.plot(drawn[:3])
for kind in ("pdf", "svg", "eps", "png"): plt.savefig("figure." + kind)
with gzip.open("drawn.gz", "wt") as file: file.write("x")`,
  ]
  const [host, other] = [await testHost(), await testHost()]
  const draws = []
  for (const each of [host, other]) {
    await runAll(each, cells.slice(0, 2))
    // A probe of the kernel must draw nothing.
    await each.call('kernel.status')
    draws.push(printed(await each.run(cells[2])).split(/, (?=[\d[])/))
  }
  expect(new Set(draws.flat()).size).toBe(14)
  await runAll(host, [cells[3]])
  await host.call('kernel.restart')
  await runAll(host, ['import random; open("later.txt", "w").write(repr((random.random(), set("abcdefghijkl"))))'])

  const report = await replay(host, await exportOf(host))
  expect(Object.values(filesOf(report))).toEqual(Array(7).fill('identical'))
  expect(await replay(host, await exportOf(host, { only: 'drawn.txt' }))).toMatchObject({ status: 'identical' })

  await runAll(host, ['import secrets; open("key.txt", "w").write(secrets.token_hex())'])
  expect(filesOf(await replay(host, await exportOf(host, { only: 'key.txt' })))).toEqual({ 'key.txt': 'different' })
})

test('a slice holds what made its file, and nothing else', async () => {
  const server = await loopbackServer(({ url }, response) => response.end(`page ${url}`))
  const workspace = tempFolder({ 'a.txt': 'wanted', 'b.txt': 'unrelated input' })
  const host = await testHost({ workspace, egress: { origins: [server.url] } })
  await runAll(host, [
    `import os; os.mkdir("out")
a, page = open("a.txt").read(), host.web_fetch("${server.url}/used")["content"]
b = open("b.txt").read()
other = host.web_fetch("${server.url}/unrelated")
print(b)`,
    'open("out/half.txt", "w").write(a + page); open("dead-end.txt", "w").write(b); host.save_artifact("dead-end.txt")',
  ])
  await host.run('unrelated_mistake')
  await host.call('kernel.restart')
  await runAll(host, ['text = open("out/half.txt").read()\nopen("out/final.txt", "w").write(text.upper())'])

  const crate = await exportOf(host, { only: ['out/final.txt'] })
  const entries = await unzip(crate)
  expect(Object.values(entries).join()).not.toMatch(/unrelated|dead-end|b\.txt/)
  expect(tapeOf(entries)).toHaveLength(1)
  const report = await replay(host, crate)
  expect([report.status, report.notes]).toEqual(['identical', []])
  expect(filesOf(report)).toEqual({ 'out/half.txt': 'identical', 'out/final.txt': 'identical' })
  await expect(exportOf(host, { only: 'a.txt' })).rejects.toThrow('No cell of this session wrote "a.txt"')
})

test('mounted data is cited, and the reviewer brings it', async () => {
  const mount = tempFolder({ 'set/patients.csv': 'confidential rows' })
  const script = `import shutil
shutil.copy("${mount}/set/patients.csv", "copy.csv")
open("n.txt", "w").write(str(len(open("${mount}/set/patients.csv").read()))); host.save_artifact("n.txt")`
  // So small that the tape has no copy, and the export has to take the checksum.
  const user = testUser({ 'a.py': script, 'c.ts': 'export default { options: { record: { copyBytes: 5 } } }' })
  const { session } = (await user.labhost(['run', 'a.py', '--json', '--mount', mount, '--config', 'c.ts'])).json()
  expect(await user.labhost(['export', session, '--out', 'a.zip'])).toMatchObject({ status: 0, stderr: '' })
  expect(Object.values(await unzip(join(user.cwd, 'a.zip'))).join()).not.toContain('confidential')
  await user.labhost(['export', session, '--with-mounts', '--mount', mount, '--out', 'whole.zip'])

  const own = tempFolder({ 'renamed.csv': 'confidential rows', 'wrong/patients.csv': 'confidential ROWS' })
  cpSync(mount, join(own, 'same'), { recursive: true })
  rmSync(join(mount, 'set'), { recursive: true })
  const replayed = (...args: string[]) => user.labhost(['replay', ...args, '--json'])
  const without = await replayed('a.zip')
  expect([without.status, without.json().cells]).toEqual([3, []])
  expect(without.stderr).toMatch(/patients.csv.*SHA-256 \w{64}.*--mount/)
  expect(await replayed('a.zip', '--mount', join(own, 'wrong'))).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('has other bytes'),
  })
  for (const args of [
    ['a.zip', '--mount', join(own, 'same')],
    ['a.zip', '--mount', join(own, 'renamed.csv')],
    ['whole.zip'],
  ])
    expect(filesOf((await replayed(...args)).json()), String(args)).toEqual({
      'copy.csv': 'identical',
      'n.txt': 'identical',
    })
})

test('a session is exported while another process holds it, and after its files have changed', async () => {
  const user = testUser()
  const { client } = await user.serve(['--workspace', user.cwd])
  const session = await client.openSession({ name: 'live' })
  await session.call('kernel.execute', { code: 'x = 41; open("a.txt", "w").write("first")' })
  writeFileSync(join(user.cwd, 'a.txt'), 'by another run')
  expect(await user.labhost(['export', 'live', '--out', 'a.zip'])).toMatchObject({ status: 0 })
  expect(printed(await session.call('kernel.execute', { code: 'print(x + 1)' }))).toBe('42\n')
  expect(filesOf((await user.labhost(['replay', 'a.zip', '--json'])).json())).toEqual({ 'a.txt': 'identical' })
})

test('a hostile lock is refused, or leads to no address that the reviewer has not allowed', async () => {
  const server = await loopbackServer()
  const host = await testHost()
  await runAll(host, ['open("a.txt", "w").write("a")'])
  const entries = await unzip(await exportOf(host))
  const user = testUser()
  async function withLock(change: (lock) => void) {
    const manifest = manifestOf(entries)
    change(manifest.locks[0])
    return saved(await zipped(resealed({ ...entries, 'record.json': JSON.stringify(manifest) })))
  }
  const tool = { name: 'tool', version: '1', build: '0', sha256: '0'.repeat(64), is_leaf: true }
  const changes = [
    (lock) => Object.assign(lock.packages[0], { name: '--index-url=http://a' }),
    (lock) => Object.assign(lock.packages[0], { version: '1 @ http://a/b.whl' }),
    (lock) => lock.conda_added.push({ ...tool, url: 'https://a.example/c/noarch/..%2F..%2Fx.conda' }),
    (lock) => Object.assign(lock, { python: '3.12 --force' }),
  ]
  for (const change of changes)
    await expect(replay(host, await withLock(change))).rejects.toThrow(
      /The crate is refused: "record.json" is malformed at locks/,
    )

  const url = `${server.url}/channel/noarch/tool-1-0.conda`
  const crate = await withLock((lock) => Object.assign(lock, { packages: [], conda_added: [{ ...tool, url }] }))
  const shown = await user.labhost(['replay', crate])
  expect(shown.stderr).toMatch(new RegExp(`--install would build .*${server.url}/channel`))
  expect(server.requests).toEqual([])
})
