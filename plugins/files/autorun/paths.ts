import { lstatSync, readdirSync, type Stats } from 'node:fs'
import { attempt } from '#lib/errno'
import { isWithin } from '#lib/paths'
import type { Aliases } from '../rules/aliases.ts'
import { autorunNames, holdsAutorun, isInTier } from '../rules/names.ts'
import { resolveLinks } from '../rules/paths.ts'
import type { Tree } from '../rules/tree-index.ts'
import { gitPaths } from './git.ts'

/** A path at which another program looks for something to run. Nothing need be there yet. */
export interface AutorunPath {
  path: string
  /** A `script` may be a folder of them. A `reserved` path may hold nothing of a cell's, whatever it is. */
  kind: 'script' | 'git config' | 'git pointer' | 'reserved'
}

/** Git's own examples, and what has been set aside. No program runs either. */
export function isInert(path: string): boolean {
  return /\.(sample|held)$/.test(path)
}

/** The paths in a tree, the files that they hold, and what links among those lead to within it. */
export function autorunPaths(root: string, tree: Tree, aliases: Aliases): AutorunPath[] {
  const inTree = (names: readonly string[]): string[] => names.map((name) => `${root}/${name}`)
  const linked = [...aliases.targets].flatMap((target) => [target, ...childrenOf(target)])
  const named = [
    ...inTree(tree.marked.filter((name) => isInTier('autorun', name))),
    ...inTree(autorunNames.filter((name) => !name.includes('*'))),
    ...linked.filter((path) => isWithin(path, root) && aliases.nameInTier('autorun', root, path)),
  ]
  const pending: AutorunPath[] = [
    ...gitPaths(inTree(tree.marked.filter((name) => isInTier('git', name)))),
    ...named.map((path) => ({ path, kind: 'script' as const })),
    // Such a link could lead to where nothing is watched.
    ...inTree(tree.links.filter(holdsAutorun)).map((path) => ({ path, kind: 'reserved' as const })),
  ]
  const paths = new Map<string, AutorunPath>()
  for (const { path, kind } of pending) {
    if (paths.has(path) || path === root || !isWithin(path, root) || isInert(path)) continue
    const stats = statsOf(path)
    if (kind === 'git pointer' && stats?.isDirectory()) continue
    paths.set(path, { path, kind })
    if (kind === 'reserved') continue
    const further =
      kind === 'script' && stats?.isDirectory() ? childrenOf(path) : (attempt(() => [resolveLinks(path)]) ?? [])
    pending.push(...further.map((each) => ({ path: each, kind })))
  }
  return [...paths.values()]
}

export function statsOf(path: string): Stats | undefined {
  return attempt(() => lstatSync(path))
}

function childrenOf(folder: string): string[] {
  return attempt(() => readdirSync(folder))?.map((name) => `${folder}/${name}`) ?? []
}
