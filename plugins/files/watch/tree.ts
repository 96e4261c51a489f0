import { existsSync } from 'node:fs'
import pLimit from 'p-limit'
import { isWithin } from '#lib/paths'
import { AutorunGuard } from '../autorun/guard.ts'
import { type AutorunPath, autorunPaths, statsOf } from '../autorun/paths.ts'
import { Budget, OverBudget } from '../budget.ts'
import { isSecretPath } from '../rules/names.ts'
import { below, selfAndParents } from '../rules/paths.ts'
import { type Searched, SecretSearch } from '../rules/secret-paths.ts'
import { type DeniedTargets, deniedBy, type IsDenied } from './denials.ts'
import { FolderWatches, hearWaitingChanges } from './folder-watches.ts'

export interface TreeRequest {
  /** The real path of the workspace or of a mount. */
  root: string
  workspace: string
  /** Real paths of folders to stay out of. */
  skip: readonly string[]
  denied: DeniedTargets
  /** Real paths at which a cell may make nothing. */
  reserved: readonly string[]
  seconds: number
}

/** What a sandbox has to guard in a tree, by absolute path. */
export interface Guarded {
  /** Secrets, and what the rules deny for reading. */
  hidden: string[]
  /** What the rules deny for writing. */
  readOnly: string[]
  autorun: AutorunPath[]
  /** Secret or denied, but beyond guarding, since their paths are not UTF-8. */
  unnamable: string[]
}

/** A tree that never comes to rest is searched anew the next time. */
const maxRounds = 3

/** The workspace or a mount, kept in view for as long as a kernel has it. */
export class WatchedTree {
  readonly root: string
  readonly listeners = new Set<() => void>()
  readonly #seconds: number
  readonly #reserved: readonly string[]
  readonly #isDenied: Record<keyof DeniedTargets, IsDenied>
  readonly #search: SecretSearch
  readonly #watches: FolderWatches
  readonly #inTurn = pLimit(1)
  #guarded: Guarded | undefined
  #hasChanged = false

  constructor({ root, workspace, skip, denied, reserved, seconds }: TreeRequest) {
    const [read, write] = [deniedBy(denied.read, workspace), deniedBy(denied.write, workspace)]
    const either = deniedBy([...denied.read, ...denied.write], workspace)
    this.root = root
    this.#seconds = seconds
    this.#reserved = reserved.filter((path) => isWithin(path, root))
    this.#isDenied = { read, write }
    this.#search = new SecretSearch(
      root,
      (folder) => !skip.includes(root) && !skip.includes(`${root}/${folder}`) && !read(`${root}/${folder}`, true),
      (name, mayBeFolder) => either(`${root}/${name}`, false) || (mayBeFolder && either(`${root}/${name}`, true)),
    )
    this.#watches = new FolderWatches(root, () => {
      this.#hasChanged = true
      for (const listener of this.listeners) listener()
    })
  }

  /** The very same object as before, if the tree is known not to have changed. */
  look(): Promise<Guarded> {
    return this.#inTurn(() => this.#look())
  }

  async newGuard(): Promise<AutorunGuard> {
    return new AutorunGuard(this.root)
  }

  close(): Promise<void> {
    return this.#inTurn(() => this.#watches.close())
  }

  async #look(): Promise<Guarded> {
    await hearWaitingChanges()
    if (this.#guarded && !this.#hasChanged && this.#watches.isComplete) return this.#guarded
    this.#guarded = undefined
    this.#guarded = this.#whatToGuard(await this.#searchAndWatch())
    return this.#guarded
  }

  /** A change in a folder goes unheard until it is watched, so the search is repeated until none is new. */
  async #searchAndWatch(): Promise<Searched> {
    const budget = new Budget({ scanEntries: Number.POSITIVE_INFINITY, scanSeconds: this.#seconds })
    for (let round = 1; ; round++) {
      this.#hasChanged = false
      const searched = await this.#search.run(budget).catch((error) => {
        throw error instanceof OverBudget ? new Error(`the search took over ${this.#seconds} s`) : error
      })
      if (!this.#watches.cover(searched.tree.folders) || !this.#watches.isComplete) return searched
      this.#hasChanged = true
      if (round === maxRounds) return searched
    }
  }

  #whatToGuard({ tree, aliases, secrets, unreadable }: Searched): Guarded {
    const { root } = this
    const marked = [root, ...tree.marked.map((name) => `${root}/${name}`)]
    const denied = (isDenied: IsDenied): string[] => {
      const paths = new Set(marked.filter((path) => isDenied(path, true) || isDenied(path, false)))
      for (const path of paths) if (!isDenied(path, isFolder(path))) paths.delete(path)
      return [...paths].filter((path) => ![...selfAndParents(path)].slice(1).some((folder) => paths.has(folder)))
    }
    const readOnly = denied(this.#isDenied.write)
    // Git can use a folder that it may enter, though its files cannot be listed.
    const unlisted = unreadable.filter((path) => ((statsOf(path)?.mode ?? 0) & 0o500) === 0o100)
    const hidden = [...secrets.map(({ path }) => path), ...denied(this.#isDenied.read)]
    const isCovered = (path: string): boolean =>
      [...hidden, ...(isSecretPath(below(path, root)) ? [] : readOnly)].some((folder) => path.startsWith(`${folder}/`))
    return {
      hidden,
      readOnly,
      unnamable: tree.unnamable.map((name) => `${root}/${name}`).filter((path) => !isCovered(path)),
      autorun: [
        ...autorunPaths(root, tree, aliases),
        ...[...this.#reserved, ...readOnly, ...unlisted].map((path) => ({ path, kind: 'reserved' as const })),
      ].filter(({ path }) => path !== root),
    }
  }
}

function isFolder(path: string): boolean {
  return existsSync(`${path}/.`)
}
