// labhost's own Python environments, which are built outside the sandbox from packages that only an operator names.

import { hash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, readdir, rm, symlink } from 'node:fs/promises'
import { join } from 'node:path'
import { newId } from '#lib/ids'
import { withLock } from '#lib/lock'
import { findOnPath } from '#lib/programs'
import { condaCreate, runStep, type Step } from '#lib/set-up-steps'
import { type Environment, HostError, messageOf } from '#sdk'

interface BuildRequest {
  cacheDir: string
  packages: readonly string[]
  /** The module that it is built for. Default: ipykernel. */
  module?: string
  env: Environment
  signal: AbortSignal
  onProgress(line: string): void
}

/** The step that makes an empty environment, and the one that fills it. conda does both at once. */
type Recipe = (tool: string, folder: string, packages: readonly string[]) => { create: Step[]; install: Step }

export const pipInstall = ['install', '--no-input', '--disable-pip-version-check', '--progress-bar=off']
const pythonIn = (folder: string): string => join(folder, 'bin', 'python3')
const needsModernPython = 'import sys; sys.exit(sys.version_info < (3, 10) and "Python 3.10 or newer is needed")'

const withConda: Recipe = (conda, folder, packages) => ({
  create: [],
  install: condaCreate(conda, folder, ['python>=3.10,<3.14', 'pip', ...packages]),
})

/** By the tool that it needs, best first. */
const recipes: Record<string, Recipe> = {
  uv: (uv, folder, packages) => ({
    create: [[uv, 'venv', '--no-project', '--seed', '--python', '>=3.10', folder]],
    install: [uv, 'pip', 'install', '--compile-bytecode', '--python', pythonIn(folder), ...packages],
  }),
  python3: (python, folder, packages) => ({
    // Without its site packages, which may lead into a workspace.
    create: [
      [python, '-IS', '-c', needsModernPython],
      [python, '-IS', '-m', 'venv', folder],
    ],
    install: [pythonIn(folder), '-m', 'pip', ...pipInstall, ...packages],
  }),
  micromamba: withConda,
  conda: withConda,
}

function homeOf({ cacheDir, packages }: Pick<BuildRequest, 'cacheDir' | 'packages'>): string {
  return join(cacheDir, 'environments', hash('sha256', packages.toSorted().join('\n')).slice(0, 12))
}

/** The interpreter of the finished environment with these packages, if there is one. */
export function builtPython(request: Pick<BuildRequest, 'cacheDir' | 'packages'>): string | undefined {
  const python = pythonIn(join(homeOf(request), 'current'))
  return existsSync(python) ? python : undefined
}

/**
 * Builds the environment once, and returns its interpreter. Environments cannot be moved, so
 * each attempt has a folder of its own, and the link `current` publishes the one that worked.
 */
export async function buildEnvironment(request: BuildRequest): Promise<string> {
  const home = homeOf(request)
  await mkdir(home, { recursive: true })
  return withLock(`${home}.lock`, () => builtPython(request) ?? build(home, request), request.signal)
}

async function build(home: string, request: BuildRequest): Promise<string> {
  const { packages, module = 'ipykernel', env, signal, onProgress } = request
  // Whatever is here was left by a build that was killed, or has lost its base Python.
  for (const leftover of await readdir(home)) await rm(join(home, leftover), { recursive: true, force: true })

  const failures: string[] = []
  for (const [tool, recipe] of Object.entries(recipes)) {
    const program = findOnPath(tool, env)
    if (!program) continue
    onProgress(`Building a Python environment, using ${tool}. This happens once.`)
    const attempt = newId('env')
    const folder = join(home, attempt)
    try {
      const { create, install } = recipe(program, folder, packages)
      const run = (step: Step): Promise<void> => runStep(step, { cwd: home, env, signal })
      for (const step of create) await run(step)
      onProgress(`Installing ${packages.join(', ')}.`)
      await run(install)
      await run([pythonIn(folder), '-c', `import ${module}`])
      await symlink(attempt, join(home, 'current'))
      onProgress('The Python environment is ready.')
      return pythonIn(join(home, 'current'))
    } catch (error) {
      await rm(folder, { recursive: true, force: true })
      signal.throwIfAborted()
      failures.push(`${tool}: ${messageOf(error)}`)
    }
  }
  const remedy = module === 'ipykernel' ? 'Set LABHOST_KERNEL_PYTHON to one, or install' : 'Install'
  throw new HostError(
    'unavailable',
    `No Python with ${module} was found, and none could be built. ` +
      `${remedy} one of ${Object.keys(recipes).join(', ')}.${failures.map((failure) => `\n${failure}`).join('')}`,
  )
}
