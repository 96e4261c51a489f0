import { lstatSync, readdirSync, type Stats } from 'node:fs'
import type { Aliases } from '../rules/aliases.ts'
import type { Survey } from '../rules/inventory.ts'
import { autorunNames, holdsAutorun, isInTier } from '../rules/names.ts'
import { isWithin, resolveLinks } from '../rules/paths.ts'
import { gitPlaces } from './git.ts'

/** A path at which another program looks for something to run. Nothing need be there yet. */
export interface AutorunPlace {
  path: string
  /** A `script` may be a folder of them. A `reserved` path may hold nothing of a cell's, whatever it is. */
  kind: 'script' | 'git config' | 'git pointer' | 'reserved'
}

/** Git's own examples, and what has been set aside. No program runs either. */
export function isInert(path: string): boolean {
  return /\.(sample|held)$/.test(path)
}

/** The places in a tree, the files that they hold, and what links among those lead to within it. */
export function autorunPlaces(root: string, survey: Survey, aliases: Aliases): AutorunPlace[] {
  const inTree = (names: readonly string[]): string[] => names.map((name) => `${root}/${name}`)
  const linked = [...aliases.targets].flatMap((target) => [target, ...childrenOf(target)])
  const named = [
    ...inTree(survey.marked.filter((name) => isInTier('autorun', name))),
    ...inTree(autorunNames.filter((name) => !name.includes('*'))),
    ...linked.filter((path) => isWithin(root, path) && aliases.nameInTier('autorun', root, path)),
  ]
  const pending: AutorunPlace[] = [
    ...gitPlaces(inTree(survey.marked.filter((name) => isInTier('git', name)))),
    ...named.map((path) => ({ path, kind: 'script' as const })),
    // Such a link could lead to where nothing is watched.
    ...inTree(survey.links.filter(holdsAutorun)).map((path) => ({ path, kind: 'reserved' as const })),
  ]
  const places = new Map<string, AutorunPlace>()
  for (const { path, kind } of pending) {
    if (places.has(path) || path === root || !isWithin(root, path) || isInert(path)) continue
    const stats = statsOf(path)
    if (kind === 'git pointer' && stats?.isDirectory()) continue
    places.set(path, { path, kind })
    if (kind === 'reserved') continue
    const further = kind === 'script' && stats?.isDirectory() ? childrenOf(path) : targetsOf(path)
    pending.push(...further.map((each) => ({ path: each, kind })))
  }
  return [...places.values()]
}

export function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path)
  } catch {
    return undefined
  }
}

function childrenOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => `${folder}/${name}`)
  } catch {
    return []
  }
}

function targetsOf(path: string): string[] {
  try {
    return [resolveLinks(path)]
  } catch {
    return []
  }
}
