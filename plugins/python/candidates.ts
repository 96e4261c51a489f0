import { existsSync, lstatSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { readSmallFile } from '#lib/no-follow/file'
import { findOnPath } from '#lib/programs'
import { makeFolder, replaceFile } from '#lib/sync'
import { type Environment, HostError, messageOf, z } from '#sdk'
import type { Options } from './options.ts'

export interface Candidate {
  path: string
  /** Where it came from, for messages. */
  source: string
  /** Someone asked for this very interpreter, so no other will do. */
  required?: boolean
  /** A caller named it, not the operator. */
  isChoice?: boolean
}

const Choice = z.union([z.object({ python: z.string() }), z.object({ env: z.string() })])
type Choice = z.output<typeof Choice>
const choiceFile = (workspace: string): string => join(workspace, '.labhost', 'kernel.json')

/** The environment that takes the place of all interpreters, if there is one. */
export function chosenEnvironment(
  workspace: string | null,
  options: Options,
): { name: string } | { file: string } | undefined {
  const { environment: given, python } = options
  if (given) return /\/|\.(txt|in|ya?ml|toml|lock|py)$/i.test(given) ? { file: resolve(given) } : { name: given }
  const choice = python ? undefined : readChoice(workspace)
  return choice && 'env' in choice ? { name: choice.env } : undefined
}

/** Interpreters to try, best first. */
export function candidates(workspace: string | null, options: Options, env: Environment): Candidate[] {
  if (options.python) {
    const source = 'LABHOST_KERNEL_PYTHON or options.kernel.python'
    return [{ path: locate(options.python, '.', env), source, required: true }]
  }
  const choice = readChoice(workspace)
  if (workspace && choice && 'python' in choice) {
    const source = `the choice saved in ${choiceFile(workspace)}`
    return [{ path: resolve(workspace, choice.python), source, required: true, isChoice: true }]
  }
  const ownFolder = workspace && existsSync(join(workspace, '.venv')) ? workspace : undefined
  const inside = (folder: string | undefined, ...parts: string[]): string | undefined =>
    folder ? resolve(folder, ...parts, 'bin', 'python3') : undefined
  const found: [string | undefined, string][] = [
    [inside(options.envDir, '.venv'), 'LABHOST_ENV_DIR'],
    [inside(bundledEnvironment()), 'the bundled labhost-env'],
    [env.PYTHON && locate(env.PYTHON, '.', env), 'PYTHON'],
    [inside(env.CONDA_PREFIX), 'CONDA_PREFIX'],
    [inside(env.VIRTUAL_ENV), 'VIRTUAL_ENV'],
    [inside(ownFolder, '.venv'), "the workspace's .venv"],
    [findOnPath('python3', env), 'PATH'],
  ]
  return found
    .flatMap(([path, source]) => (path ? [{ path, source }] : []))
    .filter(({ path }, index, all) => all.findIndex((other) => other.path === path) === index)
}

/** A bare name is looked up on PATH, as a shell would. */
export function locate(python: string, base: string, env: Environment): string {
  return (python.includes('/') ? undefined : findOnPath(python, env)) ?? resolve(base, python)
}

function bundledEnvironment(): string | undefined {
  for (let folder = dirname(fileURLToPath(import.meta.url)); ; folder = dirname(folder)) {
    if (existsSync(join(folder, 'labhost-env'))) return join(folder, 'labhost-env')
    if (folder === dirname(folder)) return undefined
  }
}

function readChoice(workspace: string | null): Choice | undefined {
  if (!workspace || !existsSync(choiceFile(workspace))) return undefined
  const file = choiceFile(workspace)
  try {
    // A cell could have left a pipe or a link here, which must neither stall the host nor be read.
    return Choice.parse(JSON.parse(String(readSmallFile(file, 10_000))))
  } catch {
    throw new HostError('unavailable', `${file} does not name an interpreter. Delete it, or call kernel.choose.`)
  }
}

export function saveChoice(workspace: string, choice: Choice): void {
  const file = choiceFile(workspace)
  try {
    makeFolder(dirname(file))
    if (!lstatSync(dirname(file)).isDirectory()) throw new Error('.labhost is a link')
    replaceFile(file, `${JSON.stringify(choice, null, 2)}\n`)
  } catch (error) {
    throw new HostError('failed', `Cannot save the choice in ${file}: ${messageOf(error)}`)
  }
}
