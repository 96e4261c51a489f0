import { existsSync, statSync } from 'node:fs'
import { mkdir, rm, symlink, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { withLock } from '#lib/lock'
import { findOnPath } from '#lib/programs'
import { condaCreate, runStep, type Step } from '#lib/set-up-steps'
import type { Environment } from '#sdk'

const stepSeconds = 120
/** A machine that is offline should not be held up at every start. */
const retryAfterMs = 3_600_000

const withRattler = `
import asyncio, os, sys
sys.path.insert(0, "rattler")
from rattler import VirtualPackage, install, solve
async def main():
    records = await solve(["conda-forge"], ["bubblewrap"], virtual_packages=VirtualPackage.detect())
    await install(records, os.path.abspath("usr"), show_progress=False)
asyncio.run(main())
os._exit(0)`

const withConda = (conda: string): Step[] => [condaCreate(conda, './usr', ['bubblewrap'])]

/** By the tool that it needs. Each leaves `usr/bin/bwrap` in the working folder, and none needs root. */
const recipes: Record<string, (tool: string) => Step[]> = {
  'apt-get': (apt) => [
    [apt, 'download', 'bubblewrap'],
    ['/bin/sh', '-c', 'dpkg-deb --extract bubblewrap_*.deb .'],
  ],
  micromamba: withConda,
  conda: withConda,
  uv: (uv) => [[uv, 'run', '--no-project', '--with', 'py-rattler', 'python', '-c', withRattler]],
  python3: (python) => [
    [python, '-IS', '-m', 'venv', 'python'],
    ['python/bin/python', '-m', 'pip', 'install', '--no-input', '--retries=1', '--target=rattler', 'py-rattler'],
    ['python/bin/python', '-c', withRattler],
  ],
}

/** A bubblewrap in the cache folder, fetched if need be. Undefined if it cannot be had. */
export async function obtainBubblewrap(cacheDir: string, env: Environment): Promise<string | undefined> {
  const home = join(cacheDir, 'bubblewrap')
  const [program, failure] = [join(home, 'bwrap'), join(home, 'failed')]
  const isSettled = (): boolean =>
    existsSync(program) || Date.now() - (statSync(failure, { throwIfNoEntry: false })?.mtimeMs ?? 0) < retryAfterMs
  if (!isSettled()) {
    await mkdir(home, { recursive: true })
    await withLock(`${home}.lock`, async () => {
      const fetched = isSettled() ? undefined : await fetchInto(home, env)
      if (fetched) await rm(program, { force: true }).then(() => symlink(fetched, program))
      else if (!isSettled()) await writeFile(failure, '')
    })
  }
  return existsSync(program) ? program : undefined
}

async function fetchInto(home: string, env: Environment): Promise<string | undefined> {
  for (const [name, recipe] of Object.entries(recipes)) {
    const tool = findOnPath(name, env)
    if (!tool) continue
    const cwd = join(home, name)
    const fetched = join(cwd, 'usr', 'bin', 'bwrap')
    await rm(cwd, { recursive: true, force: true })
    await mkdir(cwd)
    try {
      const steps: Step[] = [...recipe(tool), [fetched, '--version']]
      for (const step of steps) await runStep(step, { cwd, env, signal: AbortSignal.timeout(stepSeconds * 1000) })
      return fetched
    } catch {
      await rm(cwd, { recursive: true, force: true })
    }
  }
  return undefined
}
