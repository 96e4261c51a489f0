import type { Stats } from 'node:fs'
import { attempt } from '#lib/errno'
import type { ResolvedPath } from '../disk/disk.ts'
import { resolveLinks } from '../rules/paths.ts'
import type { Glob } from './pattern.ts'
import type { Found, Scope } from './scan.ts'
import type { Skips } from './skips.ts'

/** Where an entry leads. Undefined for a link that leads nowhere, or out of reach. */
export function destination({ rules }: Scope, { kind, path }: Found): ResolvedPath | 'hidden' | undefined {
  if (kind !== 'link') return rules.locate(path)
  const real = attempt(() => resolveLinks(path))
  if (real === undefined) return undefined
  return rules.hides(real) ? 'hidden' : rules.locate(real)
}

export function statsOf(scope: Scope, found: Found): Stats | undefined {
  const { disk } = scope
  const target = destination(scope, found)
  return typeof target === 'object' ? attempt(() => disk.at(target, (folder, name) => folder.stat(name))) : undefined
}

/** Counts a link or a special file that a search will pass over, unless its pattern rules it out. */
export function skipIfWanted(scope: Scope, found: Found, pattern: Glob | undefined, skips: Skips): void {
  const { kind, relative, path } = found
  if (kind === 'folder') return
  if (destination(scope, found) === 'hidden') {
    skips.addUnnamed('hidden')
    return
  }
  // What is out of reach may be either.
  const isFolder = statsOf(scope, found)?.isDirectory()
  const isWantedFile = isFolder !== true && pattern?.matches(relative) !== false
  const isWantedFolder = isFolder !== false && pattern?.reachesInto(relative) !== false
  if (isWantedFile || isWantedFolder) skips.add(kind === 'link' ? 'link' : 'special', scope.rules.nameOf(path))
}
