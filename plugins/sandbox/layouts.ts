import type { Program } from 'labhost/plugins/kernel/contract'
import { follow } from '#lib/links'
import type { Environment, Mount, Settings } from '#sdk'
import type { Backend } from './backend.ts'
import { FileLayout } from './layout.ts'
import { isTooMuch, isWithinCellsReach, writableByCells } from './trust.ts'

/** The variables that name files which a kernel's libraries will look for. */
const namesPaths =
  /^(PYTHONPATH|(DY)?LD_LIBRARY_PATH|CUDA_(HOME|PATH)|SSL_CERT_\w+|\w+_CA_BUNDLE|PIP_(CERT|FIND_LINKS))$/

/** The whole machine, read-only, less all that a cell could have written. What is learnt in it can be believed. */
export function layoutBeyondCells(settings: Settings, workspace: string | null): FileLayout {
  const layout = new FileLayout().open('/', 'read')
  for (const folder of writableByCells(settings, workspace)) layout.restrict(folder, 'hidden')
  return layout
}

interface LayoutRequest {
  program: Program
  env: Environment
  workspace: string | null
  mounts: readonly Mount[]
  canWrite: boolean
}

/** The system, an interpreter, the workspace and the mounts. */
export function baseLayout(
  backend: Backend,
  settings: Settings,
  { program, env, workspace, mounts, canWrite }: LayoutRequest,
): FileLayout {
  const layout = new FileLayout()
  if (workspace) layout.open(workspace, canWrite ? 'write' : 'read')
  for (const { given, path, writable } of mounts)
    layout.open(path, writable && canWrite ? 'write' : 'read').revealLinks(given)
  for (const path of backend.systemPaths) layout.reveal(path)

  const named = Object.entries(env).flatMap(([name, value = '']) =>
    namesPaths.test(name) ? value.split(/[:\s]+/) : [],
  )
  for (const path of [...program.folders, ...named]) {
    const real = follow(path)?.real ?? '/'
    if (!isTooMuch(real, settings) && !isWithinCellsReach(path, settings, workspace)) layout.reveal(path)
  }
  layout.revealLinks(program.executable).hide(settings.dataDir)
  for (const path of settings.privatePaths) layout.restrict(path, 'hidden')
  return layout
}
