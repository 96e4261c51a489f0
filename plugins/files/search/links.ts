import type { Stats } from 'node:fs'
import type { Place } from '../disk/disk.ts'
import { errnoOf, resolveLinks } from '../rules/paths.ts'
import type { Glob } from './pattern.ts'
import type { Found, Scope } from './scan.ts'
import type { Skips } from './skips.ts'

/** Where an entry leads. Undefined for a link that leads nowhere, or out of reach. */
export function destination({ boundary }: Scope, { kind, path }: Found): Place | 'hidden' | undefined {
  if (kind !== 'link') return boundary.place(path)
  const target = attempt(() => resolveLinks(path))
  if (target === undefined) return undefined
  return boundary.hides(target) ? 'hidden' : boundary.place(target)
}

export function statsOf(scope: Scope, found: Found): Stats | undefined {
  const { disk } = scope
  const place = destination(scope, found)
  return typeof place === 'object' ? attempt(() => disk.at(place, (at) => disk.system.stat(at))) : undefined
}

/** Counts a link or a special file that a search will pass over, unless its pattern rules it out. */
export function skipIfWanted(scope: Scope, found: Found, pattern: Glob | undefined, skips: Skips): void {
  const { kind, relative, path } = found
  if (kind === 'folder') return
  if (destination(scope, found) === 'hidden') {
    skips.addUnnamed('hidden', 1)
    return
  }
  // What is out of reach may be either.
  const isFolder = statsOf(scope, found)?.isDirectory()
  const isWantedFile = isFolder !== true && pattern?.matches(relative) !== false
  const isWantedFolder = isFolder !== false && pattern?.reachesInto(relative) !== false
  if (isWantedFile || isWantedFolder) skips.add(kind === 'link' ? 'link' : 'special', scope.boundary.nameOf(path))
}

/** Undefined for an entry that cannot be examined, which must not end a search. */
export function attempt<Value>(look: () => Value): Value | undefined {
  try {
    return look()
  } catch (error) {
    if (errnoOf(error) === undefined) throw error
    return undefined
  }
}
