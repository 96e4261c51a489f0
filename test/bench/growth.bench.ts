import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import Sqlite from 'better-sqlite3'
import { data, files, record, session } from 'labhost/plugins'
import type { TestHost, TestHostOptions } from 'labhost/testing'
import { openCrate } from '../../plugins/record/replay/crate.ts'
import { alternate, type Benchmark, type Comparison, milliseconds, withHost } from './benchmark.ts'

const thisFile = fileURLToPath(import.meta.url)
const MB = 1e6
const allowance = { beside: 'the allowance', baseline: 100, unit: 'MB', atMost: 1 }

/** The key gives an export something to search every byte for. */
const inFolder = (folder: string): TestHostOptions => ({
  plugins: [files, data, record, session],
  workspace: join(folder, 'workspace'),
  dataDir: join(folder, 'data'),
  secrets: { KEY: { projects: [] } },
  env: { KEY: 'a-key-that-no-file-holds' },
})

async function withFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  mkdirSync(join(folder, 'workspace'))
  return work(folder).finally(() => rmSync(folder, { recursive: true }))
}

const tasks = {
  async checkpoint(host: TestHost): Promise<void> {
    const code = await host.call('session_create_checkpoint').catch((error) => error.code)
    if (code !== 'too_large') throw new Error('The checkpoint was not refused.')
  },
  async list(host: TestHost): Promise<void> {
    await promisify(execFile)('du', ['-s', host.workspace])
  },
  async export(host: TestHost): Promise<void> {
    const { call } = await host.resumeSession('large')
    const { bytes } = await call<{ bytes: number }>('session_export', { format: 'crate', path: 'crate.zip' })
    if (bytes < 2 ** 30) throw new Error('The crate lacks the artifact.')
  },
  async verify(host: TestHost): Promise<void> {
    const { archive } = await openCrate(join(host.workspace, 'crate.zip'), 2 ** 31)
    archive.close()
  },
}

/** A peak cannot be reset, so each task gets a process of its own. */
async function measure(task: keyof typeof tasks, folder: string): Promise<{ ms: number; added: number }> {
  return JSON.parse((await promisify(execFile)(process.execPath, [...process.execArgv, thisFile, task, folder])).stdout)
}

async function measureHere(task: keyof typeof tasks, host: TestHost): Promise<void> {
  const before = process.memoryUsage.rss()
  const ms = await milliseconds(() => tasks[task](host))
  console.log(JSON.stringify({ ms, added: (process.resourceUsage().maxRSS * 1024 - before) / MB }))
}

async function compareRefusal(folder: string): Promise<Comparison[]> {
  for (let file = 0; file < 100_001; file++) {
    const parent = join(folder, 'workspace', `run-${Math.floor(file / 100)}`)
    if (file % 100 === 0) mkdirSync(parent)
    writeFileSync(join(parent, `${file}.txt`), '')
  }
  const [refusal, listing] = [await measure('checkpoint', folder), await measure('list', folder)]
  const times = { measured: refusal.ms, baseline: listing.ms, unit: 'ms', atMost: 15 }
  return [
    { work: 'Refusing a checkpoint of 100,001 files', beside: '`du` over them', ...times },
    { work: "What that adds to the host's memory", measured: refusal.added, ...allowance },
  ]
}

async function compareCrate(folder: string): Promise<Comparison[]> {
  const [file, block] = [join(folder, 'workspace/large.bin'), randomBytes(2 ** 24)]
  for (let size = 0; size < 2 ** 30; size += block.length) writeFileSync(file, block, { flag: 'a' })
  await withHost(inFolder(folder), async (host) =>
    (await host.openSession({ name: 'large' })).call('save_artifact', { path: file }),
  )
  rmSync(file)
  const [exported, verified] = [await measure('export', folder), await measure('verify', folder)]
  return [
    { work: 'Memory added by exporting a crate with a 1 GiB artifact', measured: exported.added, ...allowance },
    { work: 'Memory added by reading that crate for a replay', measured: verified.added, ...allowance },
  ]
}

/** Copies one real cell's row, since running 10,000 would take longer than all the rest. Returns the work to time. */
async function prepareCount(host: TestHost, count: number): Promise<() => Promise<number>> {
  await host.run('print("a line of output\\n" * 50)')
  const store = new Sqlite(join(host.settings.dataDir, 'labhost.db'))
  const seed = store.prepare('SELECT * FROM kernel_cells').get() as object
  const add = store.prepare(`INSERT INTO kernel_cells VALUES (${Object.keys(seed).map((key) => `:${key}`)})`)
  store.transaction(() => {
    for (let cell = 1; cell < count; cell++) add.run({ ...seed, cell_id: `cell_${cell}` })
  })()
  store.close()
  return () =>
    milliseconds(async () => {
      const [row] = await host.call<{ n: number }[]>('query', { sql: 'select count(*) as n from cells' })
      if (row?.n !== count) throw new Error(`The query counted ${row?.n} cells.`)
    })
}

function ownCpu(work: () => Promise<unknown>): () => Promise<number> {
  return async () => {
    const before = process.cpuUsage()
    await work()
    const { user, system } = process.cpuUsage(before)
    return (user + system) / 1000
  }
}

function compareCounts(): Promise<Comparison[]> {
  const plugins = [files, data]
  return withHost({ plugins }, (large) =>
    withHost({ plugins }, async (small) => {
      const [many, few] = [await prepareCount(large, 10_000), await prepareCount(small, 1000)]
      const row = { beside: 'over 1,000', unit: 'ms', atMost: 1.5 }
      return [
        { work: 'Counting 10,000 cells in SQL', ...row, ...(await alternate(15, many, few)) },
        { work: "The host's own CPU time for that", ...row, ...(await alternate(15, ownCpu(many), ownCpu(few))) },
      ]
    }),
  )
}

const [, script, task, folder] = process.argv
if (script === thisFile && folder)
  await withHost(inFolder(folder), (host) => measureHere(task as keyof typeof tasks, host))

const benchmark: Benchmark = async () => [
  ...(await withFolder(compareRefusal)),
  ...(await compareCounts()),
  ...(await withFolder(compareCrate)),
]

export default benchmark
