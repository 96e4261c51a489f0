import { execFile } from 'node:child_process'
import { hash, randomBytes } from 'node:crypto'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import Sqlite from 'better-sqlite3'
import fc from 'fast-check'
import { createClient } from 'labhost/client'
import science from 'labhost/plugins/science'
import { fixtureReplies, startMirror } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { checkout, testUser } from '../support/cli.ts'
import { evaluate, printed, tempFolder } from '../support/host.ts'

const sha256 = (content) => hash('sha256', content)

test("a figure's lineage names its cell, the CSV's version and the response's hash", async () => {
  const fixtures = join(checkout, 'plugins/science/fixtures')
  const mirror = await startMirror(fixtureReplies(science, fixtures))
  onTestFinished(mirror.close)
  const csv = 'gene,count\nEGFR,3\nTP53,5\n'
  const script = `# %%
import json, pandas as pd
counts = pd.read_csv("counts.csv")
found = host.science.search("uniprot", "gene:EGFR", limit=1)
unrelated = host.science.search("uniprot", "gene:EGFR", limit=2)
# %%
counts.plot.bar(x="gene", title=found["results"][0]["title"]).figure.savefig("fig.png")
saved = host.save_artifact("fig.png")
# %%
print(json.dumps([host.lineage[saved["version_id"]], host.artifacts(filename="counts.csv")["artifacts"]]))
host.view_image(saved["version_id"]);
`
  const user = testUser({ 'counts.csv': csv, 'analysis.py': script }, { LABHOST_SCIENCE_MIRROR: mirror.url })
  const { status, cells } = (await user.labhost(['run', 'analysis.py', '--json'])).json()
  expect(status).toBe('ok')
  const [lineage, [table]] = JSON.parse(printed(cells[2]))
  const figure = readFileSync(join(user.cwd, 'fig.png'))

  expect(cells.map(({ files_written }) => files_written)).toEqual([[], ['fig.png'], []])
  expect(lineage).toMatchObject({
    checksum: sha256(figure),
    producing_cell_id: cells[1].cell_id,
    code: expect.stringContaining('savefig'),
    inputs: [
      { version_id: table.version_id, checksum: sha256(csv), inferred: true },
      { filename: expect.stringMatching(/^science-uniprot-/), inferred: true },
    ],
    retrievals: [
      {
        response_sha256: sha256(readFileSync(join(fixtures, 'uniprot/search.json'))),
        cell_id: cells[0].cell_id,
        inferred: true,
      },
    ],
    unresolved_inputs: [],
  })
  expect(cells[2].outputs.at(-1).data['image/png']).toBe(figure.toString('base64'))
})

test('after 50 kills during saves, every acknowledged version opens with its checksum', async () => {
  const user = testUser({}, { LABHOST_SANDBOX: 'off' })
  const serve = () => user.serve(['--workspace', user.cwd])
  const delays = fc.sample(fc.noBias(fc.integer({ min: 0, max: 120 })), 50)
  const acknowledged = new Map<string, { version_id: string; checksum: string }[]>()
  let leftovers = 0

  // Two hosts share the data folder, so each also starts and recovers while the other saves.
  async function keepKilling(name: string) {
    const versions = []
    for (let delay = delays.pop(); delay !== undefined; delay = delays.pop()) {
      const { client, child, ended } = await serve()
      const session = await client.openSession({ name })
      acknowledged.set(session.id, versions)
      async function save(size: number) {
        const [path, bytes] = [`${name}-${size}.bin`, randomBytes(size)]
        writeFileSync(join(user.cwd, path), bytes)
        const { version_id } = await session.call('save_artifact', { path })
        versions.push({ version_id, checksum: sha256(bytes) })
      }
      await save(1)
      const saving = [100, 50_000, 2_500_000].map(async (size) => {
        for (;;) await save(size)
      })
      const failures = Promise.allSettled(saving)
      await sleep(delay)
      child.kill('SIGKILL')
      await ended
      for (const { reason } of await failures) expect(reason.code).toBe('unavailable')
      // The other host may have cleared them up already.
      const names = await readdir(join(user.dataDir, 'sessions', session.id, 'blobs/snapshots'))
      leftovers += names.filter((name) => name.startsWith('draft-')).length
    }
  }
  await Promise.all(['one', 'two'].map(keepKilling))
  expect(leftovers).toBeGreaterThan(10)

  const { client } = await serve()
  for (const [id, versions] of acknowledged) {
    const session = await client.resumeSession(id)
    const stored = await session.call('query', { sql: 'SELECT version_id, checksum FROM my_artifact_versions' })
    expect(stored).toEqual(expect.arrayContaining(versions))
    for (const { version_id, checksum } of stored) {
      const { base64 } = await session.call('artifact_read', { version_id, limit: 2 ** 22 })
      expect(sha256(Buffer.from(base64, 'base64'))).toBe(checksum)
    }
    const folder = join(user.dataDir, 'sessions', id)
    expect(new Set(readdirSync(join(folder, 'blobs/snapshots')))).toEqual(
      new Set(stored.map(({ checksum }) => checksum)),
    )
  }
  const store = new Sqlite(join(user.dataDir, 'labhost.db'), { readonly: true })
  onTestFinished(() => void store.close())
  expect([store.pragma('integrity_check', { simple: true }), store.pragma('foreign_key_check')]).toEqual(['ok', []])
})

test.runIf(process.platform === 'linux')('a full disk fails the save, and leaves no part of it', async () => {
  const dataDir = tempFolder()
  const script = `
import glob
try: host.save_artifact("large.bin")
except HostError as error: print(error.code, error.message)
print(host.artifacts()["count"], glob.glob("${dataDir}/sessions/*/blobs/*/*"), host.save_artifact("save.py")["number"])`
  const { cwd, env } = testUser({ 'large.bin': randomBytes(9_000_000), 'save.py': script }, { LABHOST_SANDBOX: 'off' })
  // A file system of 8 MB in memory, which only this one command sees.
  const smallDisk = ['--dev-bind', '/', '/', '--size', '8000000', '--tmpfs', dataDir]
  const command = [process.execPath, join(checkout, 'dist/cli/main.js'), 'run', 'save.py', '--data-dir', dataDir]
  const { stdout } = await promisify(execFile)('bwrap', [...smallDisk, ...command], { cwd, env })
  expect(stdout).toMatch(/unavailable Nothing was saved.*no space left on device.*\n0 \[\] 1\n/)
})

test("in a team, a kernel reads only its own copies, and sees only its user's frames", async () => {
  const config = `export default {
    team: { users: { first: { projects: ['lab'] }, second: { projects: ['lab'] } } },
    options: { data: { sessionCacheFiles: 1 } },
  }`
  const user = testUser({ 'team.ts': config }, { LABHOST_CONFIG: 'team.ts' })
  const { url } = await user.serve([], { LABHOST_AGENT_TOKEN: undefined, LABHOST_OPERATOR_TOKEN: undefined })
  async function sessionOf(name: string) {
    const { token } = (await user.labhost(['token', 'create', '--json', '--user', name])).json()
    return createClient({ url, token }).openSession()
  }
  const [mine, theirs] = await Promise.all(['first', 'second'].map(sessionOf))
  const kernel = { run: (code) => mine.call('kernel.execute', { code }) }
  const { versions, ...seen } = await evaluate(
    kernel,
    `
import h5py, os
with h5py.File("a.h5", "w") as f: f["x"] = 7
open("b.txt", "w").write("b")
versions = [host.save_artifact(name) for name in ("a.h5", "b.txt")]
path = host.artifact_path(versions[0]["version_id"])
def failure(work):
    try: work()
    except Exception as error: return getattr(error, "code", None) or error.strerror
dict(versions=versions, x=int(h5py.File(path)["x"][()]), beside=os.listdir(path.split("/handouts/")[0]), chmod=failure(lambda: os.chmod(path, 0o600)), second=failure(lambda: host.artifact_path(versions[1]["version_id"])))`,
  )
  expect(seen).toMatchObject({ x: 7, chmod: 'Read-only file system', second: 'too_large' })
  expect(seen.beside).not.toContain('blobs')
  expect(versions[0].producing_cell_id).toMatch(/^cell_/)

  const { version_id } = versions[1]
  await mine.call('kernel.restart')
  expect(await evaluate(kernel, `open(host.artifact_path("${version_id}")).read()`)).toBe('b')

  expect(await theirs.call('query', { sql: 'SELECT frame_id FROM frames UNION SELECT frame_id FROM cells' })).toEqual([
    { frame_id: theirs.id },
  ])
  await expect(theirs.call('frames', { frame_id: mine.id })).rejects.toMatchObject({ code: 'not_found' })
  await expect(theirs.call('materialise_artifact', { version_id })).rejects.toMatchObject({ code: 'not_found' })
})
