import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { analysisOf, makeCounts } from '../support/replay-analysis.ts'
import { alternate, type Benchmark, milliseconds, python } from './benchmark.ts'

const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))

async function measure(folder: string): ReturnType<Benchmark> {
  const [cwd, mount] = [join(folder, 'work'), join(folder, 'data')]
  for (const each of [cwd, mount]) mkdirSync(each)
  execFileSync(python, ['-c', makeCounts], { cwd: mount })
  writeFileSync(join(cwd, 'a.py'), analysisOf(mount))
  const env = {
    ...process.env,
    XDG_CACHE_HOME: join(folder, 'cache'),
    LABHOST_DATA_DIR: join(folder, 'store'),
    LABHOST_KERNEL_PYTHON: python,
    LABHOST_UNATTENDED_APPROVAL: 'allow',
  }
  // It throws unless the status is 0.
  const labhost = (...args: string[]): string =>
    execFileSync(process.execPath, [main, ...args, '--mount', mount], { cwd, env, encoding: 'utf8', stdio: 'pipe' })

  let session = ''
  const original = await milliseconds(() => {
    session = JSON.parse(labhost('run', 'a.py', '--json')).session
  })
  labhost('export', session, '--out', 'a.zip')
  labhost('replay', 'a.zip', '--install')
  const timed =
    (...args: string[]) =>
    () =>
      milliseconds(() => labhost(...args))
  const { measured, baseline } = await alternate(3, timed('replay', 'a.zip'), timed('run', 'a.py'))
  const work = 'A second replay of a scanpy analysis'
  return [
    { work, beside: 'the original run', measured, baseline: original, unit: 'ms', atMost: 1.2 },
    { work, beside: 'a later run, with nothing left to install', measured, baseline, unit: 'ms' },
  ]
}

const benchmark: Benchmark = () => {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  return measure(folder).finally(() => rmSync(folder, { recursive: true }))
}

export default benchmark
