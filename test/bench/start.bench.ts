import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { changeGrants, grantFor } from '../../plugins/science/manifest/grants.ts'
import { readManifest } from '../../plugins/science/manifest/read.ts'
import { alternate, type Benchmark, type Comparison } from './benchmark.ts'
import { type Served, withServer } from './served.ts'

/** Those that are on with no flag. */
const bundledManifests = 29

/** Each added connector is a plugin of its own, declared as the example is. */
function configWith(added: number): string {
  const example = readFileSync(new URL('../../examples/connector/index.ts', import.meta.url), 'utf8')
  const start = example.indexOf('const connector')
  const body = example.slice(start).replace('export default', 'return').replaceAll("'my-connector'", 'id')
  return `import { bundled } from 'labhost/plugins'
${example.slice(0, start)}
function connectorPlugin(id: string) { ${body} }
const added = Array.from({ length: ${added} }, (_, index) => connectorPlugin('connector-' + index))
export default { plugins: [...bundled, ...added], flags: ['stage10'] }`
}

async function timeToDatabases(expected: number, args: string[]): Promise<number> {
  const began = performance.now()
  return withServer(async (served) => {
    const { count } = await served.call<{ count: number }>(await served.open(), 'science.list_databases')
    if (count !== expected) throw new Error(`${count} databases were listed, and not ${expected}.`)
    return performance.now() - began
  }, args)
}

async function manyConnectors(): Promise<Comparison> {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  const timeWith = (count: number): (() => Promise<number>) => {
    const config = join(folder, `${count}.config.ts`)
    writeFileSync(config, configWith(count - 10))
    return () => timeToDatabases(count + bundledManifests, ['--config', config])
  }
  const sides = await alternate(11, timeWith(200), timeWith(10)).finally(() => rmSync(folder, { recursive: true }))
  return { work: 'Start-up with 200 TypeScript connectors', beside: 'with 10', ...sides, unit: 'ms', atMost: 1.3 }
}

/** Until the last manifest's operations can be called. */
async function manyManifests(): Promise<Comparison> {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  const text = readFileSync(new URL('../../plugins/science/databases/gtex.yaml', import.meta.url), 'utf8')
  const grants = Array.from({ length: 200 }, (_, index) => {
    const file = join(folder, `db${index}.yaml`)
    writeFileSync(file, text.replace('id: gtex', `id: db${index}`))
    return grantFor(readManifest(file), file)
  })
  const timeWith = (count: number) => async (): Promise<number> => {
    const dataDir = mkdtempSync(join(folder, 'data-'))
    await changeGrants(dataDir, () => grants.slice(0, count))
    const began = performance.now()
    const work = async (served: Served): Promise<number> => {
      await served.call(await served.open(), 'science.describe', { database: `db${count - 1}` })
      return performance.now() - began
    }
    return withServer(work, ['--data-dir', dataDir])
  }
  const sides = await alternate(11, timeWith(200), timeWith(10)).finally(() => rmSync(folder, { recursive: true }))
  return { work: 'Start-up with 200 added manifests', beside: 'with 10', ...sides, unit: 'ms', atMost: 1.1 }
}

/** With the checkout's config, as `npm start` serves, since loading TypeScript takes a thread and a helper. */
const idleMemory = (): Promise<Comparison> =>
  withServer(
    async (served) => {
      await served.run(await served.open(), 'host.todo_read()')
      await sleep(30_000)
      const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss=,comm='], { encoding: 'utf8' }).trim().split('\n')
      const kibibytes = rows
        .map((row) => row.trim().split(/\s+/))
        .filter(([pid, parent, , name]) => Number(name?.endsWith('esbuild') ? parent : pid) === served.pid)
        .reduce((sum, [, , resident]) => sum + Number(resident), 0)
      const measured = (kibibytes * 1024) / 1e6
      return { work: "The idle host's memory", beside: 'its budget', measured, baseline: 150, unit: 'MB', atMost: 1 }
    },
    ['--config', fileURLToPath(new URL('../../host.config.ts', import.meta.url))],
    // The helper starts only for a file that is not in the cache.
    { TSX_DISABLE_CACHE: '1' },
  )

const benchmark: Benchmark = async () => [await manyConnectors(), await manyManifests(), await idleMemory()]

export default benchmark
