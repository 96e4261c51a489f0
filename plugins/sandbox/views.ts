import { existsSync, readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, isAbsolute, join } from 'node:path'
import type { Environment, Mount, Settings } from '#sdk'
import type { Sandbox } from './confinement.ts'
import { follow, isInside, View } from './view.ts'

/** The variables that name files which a kernel's libraries will look for. */
const namesPaths =
  /^(PYTHONPATH|(DY)?LD_LIBRARY_PATH|CUDA_(HOME|PATH)|SSL_CERT_\w+|\w+_CA_BUNDLE|PIP_(CERT|FIND_LINKS))$/

function writableByCells({ mounts, dataDir }: Settings, workspace: string | null): string[] {
  const real = workspace && follow(workspace)?.real
  return [dataDir, ...(real ? [real] : []), ...mounts.filter(({ writable }) => writable).map(({ path }) => path)]
}

/** A cell could have written this path, or a link on the way to it. */
export function isWithinCellsReach(path: string, settings: Settings, workspace: string | null): boolean {
  const found = follow(path)
  const steps = found ? [found.real, ...found.links.map((link) => link.path)] : [path]
  return (
    !isAbsolute(path) ||
    writableByCells(settings, workspace).some((folder) => steps.some((step) => isInside(step, folder)))
  )
}

/** The host's variables, for a program that runs outside the sandbox. An activated `.venv` puts the workspace on PATH. */
export function environmentBeyondCells(settings: Settings, workspace: string | null): Environment {
  const { PATH = '', PYTHONPATH: _, VIRTUAL_ENV: __, ...rest } = settings.env
  const folders = PATH.split(delimiter).filter((folder) => !isWithinCellsReach(folder, settings, workspace))
  return { ...rest, PATH: folders.join(delimiter) }
}

/** The whole machine, read-only, less all that a cell could have written. What is learnt in it can be believed. */
export function viewBeyondCells(settings: Settings, workspace: string | null): View {
  const view = new View().open('/', 'read')
  for (const folder of writableByCells(settings, workspace)) view.restrict(folder, 'hidden')
  return view
}

/** The Python installations behind an interpreter, found without running it, and so without believing it. */
export function installationsOf(executable: string): string[] {
  const found = follow(executable)
  const programs = found ? [executable, found.real, ...found.links.map(({ path }) => path)] : []
  const prefixes = programs.flatMap((program) => follow(dirname(dirname(program)))?.real ?? [])
  return [...new Set(prefixes)].filter((prefix) => {
    const lib = join(prefix, 'lib')
    return (
      existsSync(join(prefix, 'pyvenv.cfg')) ||
      (existsSync(lib) && readdirSync(lib).some((name) => existsSync(join(lib, name, 'os.py'))))
    )
  })
}

interface ViewRequest {
  python: { executable: string; folders: readonly string[] }
  env: Environment
  workspace: string | null
  mounts: readonly Mount[]
  canWrite: boolean
}

/** No sandbox gets the whole home folder, or a part of the host's private ones, without an operator's word. */
export function isTooMuch(real: string, { env, privatePaths }: Settings): boolean {
  const home = follow(env.HOME ?? homedir())?.real ?? '/'
  return isInside(home, real) || privatePaths.some((folder) => isInside(real, folder))
}

/** The system, a Python, the workspace and the mounts. */
export function baseView(
  sandbox: Sandbox,
  settings: Settings,
  { python, env, workspace, mounts, canWrite }: ViewRequest,
): View {
  const view = new View()
  if (workspace) view.open(workspace, canWrite ? 'write' : 'read')
  for (const { given, path, writable } of mounts)
    view.open(path, writable && canWrite ? 'write' : 'read').revealLinks(given)
  for (const path of sandbox.systemPaths) view.reveal(path)

  const named = Object.entries(env).flatMap(([name, value = '']) =>
    namesPaths.test(name) ? value.split(/[:\s]+/) : [],
  )
  for (const path of [...python.folders, ...named]) {
    const real = follow(path)?.real ?? '/'
    if (!isTooMuch(real, settings) && !isWithinCellsReach(path, settings, workspace)) view.reveal(path)
  }
  view.revealLinks(python.executable).hide(settings.dataDir)
  for (const path of settings.privatePaths) view.restrict(path, 'hidden')
  return view
}
