import { accessSync, constants, existsSync, lstatSync, realpathSync } from 'node:fs'
import { isWithin } from '#lib/paths'
import { messageOf } from '#sdk'
import { Budget, defaultScanLimits } from '../budget.ts'
import { Aliases } from './aliases.ts'
import { secretFolders } from './names.ts'
import { selfAndParents } from './paths.ts'
import { type Tree, TreeIndex } from './tree-index.ts'

/** Packages ship files that only look secret, such as certifi's `cacert.pem`. */
const packageFolder = /(?:^|\/)(?:site-packages|node_modules)$/
const secondHalves = secretFolders.flatMap((folder) => folder.split('/').slice(1))

export interface SecretPath {
  /** Real and absolute. */
  path: string
  isFolder: boolean
}

export interface SecretPathOptions {
  /** How many levels to look at: 1 is the root's own entries. Default: all. */
  maxDepth?: number
  /** Real absolute paths of folders to stay out of. */
  skip?: readonly string[]
}

export interface Searched {
  tree: Tree
  aliases: Aliases
  secrets: SecretPath[]
  /** Such as `lost+found`. What they hold is unknown, so they are among the secrets. */
  unreadable: string[]
}

/** Finds the secrets in a tree. A repeated search reads only the folders that have changed. */
export class SecretSearch {
  readonly #root: string
  readonly #index: TreeIndex
  #unreadable: string[] = []

  constructor(
    root: string,
    enters: (folder: string) => boolean,
    isWanted?: (path: string, isFolder: boolean) => boolean,
  ) {
    const isSearched = (folder: string): boolean =>
      enters(folder) && !packageFolder.test(folder) && !this.#isEnvironment(folder) && this.#canRead(folder)
    this.#root = root
    this.#index = new TreeIndex(root, isSearched, isWanted)
  }

  async run(budget: Budget): Promise<Searched> {
    const root = this.#root
    this.#unreadable = []
    const tree = await this.#index.refresh(budget)
    const counted = (paths: string[]): string[] => paths.filter((path) => !this.#isEnvironment(path))
    const aliases = await Aliases.of(root, counted(tree.links), budget)
    const candidates = [
      ...counted(tree.marked).map((path) => `${root}/${path}`),
      ...[...aliases.targets].flatMap((target) => [target, ...secondHalves.map((name) => `${target}/${name}`)]),
    ]
    const named = candidates.filter((path) => isWithin(path, root) && aliases.nameInTier('secret', root, path))
    return { tree, aliases, unreadable: this.#unreadable, secrets: outermost([...this.#unreadable, ...named]) }
  }

  #isEnvironment(path: string): boolean {
    return /\.env$/i.test(path) && existsSync(`${this.#root}/${path}/pyvenv.cfg`)
  }

  #canRead(folder: string): boolean {
    try {
      accessSync(`${this.#root}/${folder}`, constants.R_OK | constants.X_OK)
      return true
    } catch {
      this.#unreadable.push(`${this.#root}/${folder}`)
      return false
    }
  }
}

export async function findSecretPaths(given: string, options: SecretPathOptions): Promise<SecretPath[]> {
  const { maxDepth = Number.POSITIVE_INFINITY, skip = [] } = options
  try {
    const root = realpathSync.native(given)
    const enters = (folder: string): boolean =>
      folder.split('/').length < maxDepth && !skip.includes(`${root}/${folder}`)
    return (await new SecretSearch(root, enters).run(new Budget(defaultScanLimits))).secrets
  } catch (error) {
    throw new Error(`Could not look for secret files in ${given}: ${messageOf(error)}`, { cause: error })
  }
}

/** Links are left out, since their targets stand for them. */
function outermost(paths: string[]): SecretPath[] {
  const all = new Set(paths)
  return [...all].sort().flatMap((path) => {
    if ([...selfAndParents(path)].slice(1).some((folder) => all.has(folder)) || !existsSync(path)) return []
    const stats = lstatSync(path)
    return stats.isSymbolicLink() ? [] : [{ path, isFolder: stats.isDirectory() }]
  })
}
