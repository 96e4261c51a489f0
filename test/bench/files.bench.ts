import { execFile } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { rgPath } from '@vscode/ripgrep'
import files from 'labhost/plugins/files'
import type { TestHost } from 'labhost/testing'
import { alternate, type Benchmark, type Comparison, median, milliseconds, withHost } from './benchmark.ts'

const [folders, filesPerFolder] = [200, 100]
const rounds = 15
const readsPerRound = 200
const kilobyte = `${'ACGT'.repeat(15)}CCC\n`.repeat(16)

function fill(workspace: string): void {
  for (let folder = 0; folder < folders; folder++) {
    mkdirSync(join(workspace, `run-${folder}`))
    for (let file = 0; file < filesPerFolder; file++)
      writeFileSync(join(workspace, `run-${folder}`, `${file}.txt`), `sample ${file}\n${kilobyte}`)
  }
}

async function compareGrep(host: TestHost, pattern: string, hits: number): Promise<Comparison> {
  const ours = async (): Promise<void> => {
    const found = await host.call<{ total_count: number; scan_truncated: boolean }>('grep', { pattern })
    if (found.total_count !== hits || found.scan_truncated) throw new Error(`grep found ${found.total_count} lines.`)
  }
  const theirs = (): Promise<unknown> =>
    promisify(execFile)(rgPath, ['--no-config', '-n', pattern, '.'], { cwd: host.workspace, maxBuffer: 2 ** 26 })
  const sides = await alternate(
    rounds,
    () => milliseconds(ours),
    () => milliseconds(theirs),
  )
  return { work: `grep of 20,000 files, ${hits} of which match`, beside: 'ripgrep', ...sides, unit: 'ms', atMost: 2 }
}

async function timeReads(host: TestHost): Promise<number> {
  const times: number[] = []
  for (let read = 0; read < readsPerRound; read++)
    times.push(await milliseconds(() => host.call('read_file', { path: 'one.txt' })))
  return median(times)
}

const benchmark: Benchmark = () =>
  withHost({ plugins: [files] }, (full) =>
    withHost({ plugins: [files] }, async (empty) => {
      fill(full.workspace)
      for (const { workspace } of [full, empty]) writeFileSync(join(workspace, 'one.txt'), kilobyte)
      const reads = await alternate(
        rounds,
        () => timeReads(full),
        () => timeReads(empty),
      )
      return [
        {
          work: 'A 1 KB read_file among 20,000 files',
          beside: 'an empty workspace',
          ...reads,
          unit: 'ms',
          atMost: 1.3,
        },
        await compareGrep(full, 'sample 42\\b', folders),
        await compareGrep(full, 'sample \\d+', folders * filesPerFolder),
      ]
    }),
  )

export default benchmark
