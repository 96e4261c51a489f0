import { readlinkSync, realpathSync } from 'node:fs'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { errnoOf, isGone } from '#lib/errno'

const mostLinksFollowed = 40

/** The part of `path` after `folder`, which holds it. */
export function below(path: string, folder: string): string {
  return path.slice(folder.length + 1)
}

/** Like `join`, without its cost, for a relative folder that may be empty. */
export function childOf(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name
}

/** The path itself, and then each folder that holds it. */
export function* selfAndParents(path: string): Generator<string> {
  for (let end = path.length; end > 0; end = path.lastIndexOf('/', end - 1)) yield path.slice(0, end)
}

/** Where an absolute path leads, or would lead once its missing parts were made. */
export function resolveLinks(path: string, budget = { links: mostLinksFollowed }): string {
  try {
    return realpathSync.native(path)
  } catch (error) {
    if (!isGone(error)) throw error
  }
  const folder = resolveLinks(dirname(path), budget)
  const resolved = join(folder, basename(path))
  const target = linkTarget(resolved)
  if (target === undefined) return resolved
  if (budget.links-- === 0) throw Object.assign(new Error('too many levels of links'), { code: 'ELOOP' })
  return resolveLinks(isAbsolute(target) ? target : `${folder}/${target}`, budget)
}

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path)
  } catch (error) {
    if (isGone(error) || errnoOf(error) === 'EINVAL') return undefined
    throw error
  }
}
