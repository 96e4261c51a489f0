import { homedir, tmpdir } from 'node:os'
import { delimiter, isAbsolute } from 'node:path'
import { isSecretPath } from 'labhost/plugins/files/contract'
import { follow } from '#lib/links'
import { isWithin } from '#lib/paths'
import type { Environment, Settings } from '#sdk'

export function writableByCells({ mounts, dataDir }: Settings, workspace: string | null): string[] {
  const real = workspace && follow(workspace)?.real
  return [dataDir, ...(real ? [real] : []), ...mounts.filter(({ writable }) => writable).map(({ path }) => path)]
}

/** A cell could have written this path, or a link on the way to it. */
export function isWithinCellsReach(path: string, settings: Settings, workspace: string | null): boolean {
  const found = follow(path)
  const steps = found ? [found.real, ...found.links.map((link) => link.path)] : [path]
  return (
    !isAbsolute(path) ||
    writableByCells(settings, workspace).some((folder) => steps.some((step) => isWithin(step, folder)))
  )
}

/** The host's variables, for a program that runs outside the sandbox. An activated `.venv` puts the workspace on PATH. */
export function environmentBeyondCells(settings: Settings, workspace: string | null): Environment {
  const { PATH = '', PYTHONPATH: _, VIRTUAL_ENV: __, ...rest } = settings.env
  const folders = PATH.split(delimiter).filter((folder) => !isWithinCellsReach(folder, settings, workspace))
  return { ...rest, PATH: folders.join(delimiter) }
}

/** No sandbox gets the whole home folder, or a part of the host's private ones, without an operator's word. */
export function isTooMuch(real: string, { env, privatePaths }: Settings): boolean {
  const home = follow(env.HOME ?? homedir())?.real ?? '/'
  return isWithin(home, real) || privatePaths.some((folder) => isWithin(real, folder))
}

/** Sockets and devices lead out of the sandbox, and a kernel's scratch folder into another's. */
const systemsOwn = /^\/(proc|sys|dev|etc|(var\/)?run(?!\/media\/))(\/|$)|\/labhost-[0-9a-f]{12}(\/|$)/

/** Why a cell may not be given this real path, even by a person who is asked. */
export function whyNotMountable(path: string, writable: boolean, settings: Settings): string | undefined {
  const holds = (other: string): boolean => isWithin(follow(other)?.real ?? other, path)
  if (systemsOwn.test(path) || [tmpdir(), '/tmp'].some(holds)) return "is the system's own"
  if (isTooMuch(path, settings)) return "is the whole home folder, or among the host's private files"
  if (isSecretPath(path)) return 'is a secret path'
  const programFolders = (settings.env.PATH ?? '').split(delimiter).filter(Boolean)
  // Programs keep their settings, and so what they run, in hidden folders.
  if (writable && (programFolders.some(holds) || path.includes('/.')))
    return 'holds what runs outside the sandbox, so it can only be read'
  return undefined
}
