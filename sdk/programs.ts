// What the host starts runs outside the sandbox, so nothing that decides what it runs may lie where cells write.

import { basename, delimiter, dirname, isAbsolute, join } from 'node:path'
import { isWithin, realPath } from '#lib/paths'
import { findProgram } from '#lib/programs'
import { HostError } from './errors.ts'
import type { Settings } from './settings.ts'

/** Whether a cell could change what is at this absolute path, or a link on the way to it. */
export function cellsCanWrite(path: string, settings: Settings, workspace = settings.workspace): boolean {
  const { dataDir, mounts, codePaths } = settings
  const writable = [
    ...[workspace, settings.workspace].flatMap((folder) => (folder ? realPath(folder) : [])),
    ...['workspaces', 'projects'].map((name) => join(dataDir, name)),
    ...mounts.flatMap((mount) => (mount.writable ? mount.path : [])),
  ]
  const isOpen = (real: string): boolean =>
    writable.some((folder) => isWithin(real, folder)) && !codePaths.some((code) => isWithin(real, code))
  return [realPath(path), ...linksOnTheWay(path)].some(isOpen)
}

/** Gives back an absolute path that no cell can change, and refuses any other. */
export function trustedPath(path: string, settings: Settings): string {
  if (!cellsCanWrite(path, settings)) return path
  throw new HostError(
    'denied',
    `${path} decides what runs outside the sandbox, and cells can change it. An operator can move it out of the workspace.`,
  )
}

/** The program of this name on the host's PATH, if no cell can change it. */
export function trustedProgram(name: string, settings: Settings): string | undefined {
  const folders = trustedFolders(settings).filter((folder) => !cellsCanWrite(join(folder, name), settings))
  return findProgram(name, folders)
}

/** The folders of the host's PATH that no cell can change. */
export function trustedFolders(settings: Settings): string[] {
  return (settings.env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !cellsCanWrite(folder, settings))
}

/** Where each link in the path itself lies. */
function linksOnTheWay(path: string): string[] {
  if (path === dirname(path)) return []
  const place = join(realPath(dirname(path)), basename(path))
  return [...linksOnTheWay(dirname(path)), ...(place === realPath(path) ? [] : [place])]
}
