import { existsSync, realpathSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'

/** Whether a path is the folder, or lies under it. Both must be spelt alike, as no link is resolved. */
export function isWithin(path: string, folder: string): boolean {
  return path.startsWith(folder) && (path[folder.length] === '/' || path === folder || folder.endsWith('/'))
}

/** Resolves links in as much of the path as exists. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path))
}
