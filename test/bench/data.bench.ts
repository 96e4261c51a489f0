import { execFile } from 'node:child_process'
import { createHash, randomBytes } from 'node:crypto'
import {
  closeSync,
  createReadStream,
  fsyncSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from 'node:fs'
import { copyFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import Sqlite from 'better-sqlite3'
import data from 'labhost/plugins/data'
import files from 'labhost/plugins/files'
import type { TestHost } from 'labhost/testing'
import { alternate, type Benchmark, type Comparison, milliseconds, withHost } from './benchmark.ts'

const plugins = [files, data]
const MB = 1e6
const largeBytes = 2 * 2 ** 30
const thisFile = fileURLToPath(import.meta.url)

interface Timing {
  ms: number
  added: number
  checksum: string
}

function sync(file: string): void {
  const descriptor = openSync(file, 'r')
  fsyncSync(descriptor)
  closeSync(descriptor)
}

async function copyHashAndSync(file: string): Promise<{ checksum: string }> {
  const hash = createHash('sha256')
  await copyFile(file, `${file}.copy`)
  for await (const chunk of createReadStream(file, { highWaterMark: 2 ** 20 })) hash.update(chunk)
  sync(`${file}.copy`)
  return { checksum: hash.digest('hex') }
}

/** Prints how long one side took, what it added to this process's peak memory, and the checksum that it found. */
async function timeOnce(side: string, workspace: string): Promise<void> {
  const file = join(workspace, 'large.bin')
  await withHost({ plugins, workspace }, async (host) => {
    // In a virtual machine, a page cache that has lain unused for seconds fills several times more slowly.
    await copyFile(file, `${file}.copy`)
    rmSync(`${file}.copy`)
    const [before, began] = [process.memoryUsage.rss(), performance.now()]
    const { checksum } =
      side === 'save' ? await host.call<Timing>('save_artifact', { path: file }) : await copyHashAndSync(file)
    const added = (process.resourceUsage().maxRSS * 1024 - before) / MB
    console.log(JSON.stringify({ ms: performance.now() - began, added, checksum }))
    rmSync(`${file}.copy`, { force: true })
  })
}

/** A peak cannot be reset, so each turn gets a process of its own. */
async function compareSave(): Promise<Comparison[]> {
  const { bsize, bavail } = statfsSync(tmpdir())
  if (bsize * bavail < 4 * largeBytes) throw new Error(`The data benchmark needs 8 GiB free in ${tmpdir()}.`)
  const workspace = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  const file = join(workspace, 'large.bin')
  const checksums = new Set<string>()
  let mostAdded = 0
  async function time(side: 'save' | 'copy'): Promise<number> {
    const { stdout } = await promisify(execFile)(process.execPath, [...process.execArgv, thisFile, side, workspace])
    const { ms, added, checksum }: Timing = JSON.parse(stdout)
    if (side === 'save') mostAdded = Math.max(mostAdded, added)
    if (checksums.add(checksum).size > 1) throw new Error('The two sides disagree on the checksum.')
    return ms
  }
  try {
    const block = randomBytes(2 ** 24)
    for (let size = 0; size < largeBytes; size += block.length) writeFileSync(file, block, { flag: 'a' })
    sync(file)
    const sides = await alternate(
      7,
      () => time('save'),
      () => time('copy'),
    )
    const memory = { measured: mostAdded, baseline: 100, unit: 'MB', atMost: 1 }
    return [
      { work: 'Saving a 2 GiB file', beside: 'copying, hashing and syncing it', ...sides, unit: 'ms', atMost: 1.5 },
      { work: "What that adds to the host's memory", beside: 'the allowance', ...memory },
    ]
  } finally {
    rmSync(workspace, { recursive: true })
  }
}

/** Copies one real version's row, since saving 20,000 files would take longer than all the rest. Returns the root. */
async function fillLineage(host: TestHost, edges: number): Promise<string> {
  const inputsEach = 5
  const versions = edges / inputsEach
  writeFileSync(join(host.workspace, 'seed'), 'x')
  await host.call('save_artifact', { path: 'seed' })
  const store = new Sqlite(join(host.settings.dataDir, 'labhost.db'))
  const seed = store.prepare('SELECT * FROM data_versions').get() as object
  const addVersion = store.prepare(`INSERT INTO data_versions VALUES (${Object.keys(seed).map((key) => `:${key}`)})`)
  const addEdge = store.prepare("INSERT INTO data_edges VALUES (?, ?, ?, 'declared')")
  store.transaction(() => {
    for (let at = 0; at < versions; at++) {
      addVersion.run({ ...seed, version_id: `ver_${at}`, artifact_id: `art_${at}`, filename: `${at}.csv` })
      for (let input = 1; input <= inputsEach; input++)
        addEdge.run(`ver_${at}`, `ver_${(at * inputsEach + input) % versions}`, host.session.id)
    }
  })()
  store.close()
  return 'ver_0'
}

/** Takes turns between two hosts, each prepared by `prepare`, which returns the work to time. */
function compareHosts(
  sizes: [large: number, small: number],
  prepare: (host: TestHost, size: number) => Promise<() => Promise<unknown>>,
): Promise<Pick<Comparison, 'measured' | 'baseline' | 'unit'>> {
  return withHost({ plugins }, (large) =>
    withHost({ plugins }, async (small) => {
      const [inLarge, inSmall] = [await prepare(large, sizes[0]), await prepare(small, sizes[1])]
      const sides = await alternate(
        500,
        () => milliseconds(inLarge),
        () => milliseconds(inSmall),
      )
      return { ...sides, unit: 'ms' }
    }),
  )
}

async function prepareWalk(host: TestHost, edges: number): Promise<() => Promise<void>> {
  const version_id = await fillLineage(host, edges)
  return async () => {
    const { nodes } = await host.call<{ nodes: unknown[] }>('lineage.graph', { version_id })
    if (nodes.length !== 500) throw new Error(`The walk found ${nodes.length} nodes.`)
  }
}

async function prepareCell(host: TestHost, fileCount: number): Promise<() => Promise<unknown>> {
  for (let file = 0; file < fileCount; file++) {
    const folder = join(host.workspace, `run-${Math.floor(file / 100)}`)
    if (file % 100 === 0) mkdirSync(folder)
    writeFileSync(join(folder, `${file}.txt`), '')
  }
  const { files_written } = await host.run('!mkdir -p run-999 && echo seen > run-999/out.txt')
  if (files_written.length !== 1) throw new Error('The workspace is not being watched.')
  return () => host.run('1 + 1')
}

const [, script, side = '', workspace] = process.argv
if (script === thisFile && workspace) await timeOnce(side, workspace)

const benchmark: Benchmark = async () => [
  ...(await compareSave()),
  {
    work: 'A bounded lineage walk over 100,000 edges',
    beside: 'over 10,000',
    ...(await compareHosts([100_000, 10_000], prepareWalk)),
    atMost: 2,
  },
  {
    work: 'A trivial cell among 100,000 files',
    beside: 'in an empty workspace',
    ...(await compareHosts([100_000, 0], prepareCell)),
    atMost: 1.1,
  },
]

export default benchmark
