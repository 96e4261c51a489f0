import { type DeniedTargets, type WatchedTree, watchTree } from 'labhost/plugins/files/contract'
import { isWithin } from '#lib/paths'
import type { Mount, Settings } from '#sdk'
import type { Options } from './options.ts'

export interface Lease {
  denied: DeniedTargets
  mounts: readonly Mount[]
  /** The workspace's, and then each mount's. */
  trees: WatchedTree[]
  release(): void
}

interface Shared {
  tree: Promise<WatchedTree>
  users: number
  expiry?: NodeJS.Timeout
}

/** Long enough for a restart, or the next session, to find the search done. */
const lingerMs = 60_000
/** A workspace below which no path lies. */
const elsewhere = '\0'

/** The trees that kernels have. Those that share a workspace or a mount, and rules, share its search. */
export class Trees {
  readonly #settings: Settings
  readonly #options: Options
  readonly #shared = new Map<string, Shared>()

  constructor(settings: Settings, options: Options) {
    this.#settings = settings
    this.#options = options
  }

  async lease(workspace: string | null, mounts: readonly Mount[], denied: DeniedTargets): Promise<Lease> {
    const roots = [workspace ?? [], mounts.map(({ path }) => path)].flat()
    const leased = roots.map((root) => {
      // Rules name a mount's files by absolute path, so one search serves every workspace that lies elsewhere.
      const overlaps = workspace && (isWithin(root, workspace) || isWithin(workspace, root))
      return this.#take(root, overlaps ? workspace : elsewhere, denied)
    })
    return {
      denied,
      mounts,
      trees: await Promise.all(leased.map(({ tree }) => tree)),
      release() {
        for (const { release } of leased.splice(0)) release()
      },
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#shared.keys()].map((key) => this.#end(key)))
  }

  #take(root: string, workspace: string, denied: DeniedTargets): { tree: Promise<WatchedTree>; release(): void } {
    const { privatePaths, unsearched, codePaths: reserved } = this.#settings
    const { searchSeconds: seconds } = this.#options
    const skip = [...privatePaths, ...unsearched]
    const key = JSON.stringify([root, workspace, denied])
    const shared = this.#shared.get(key) ?? {
      tree: watchTree({ root, workspace, skip, denied, reserved, seconds }),
      users: 0,
    }
    this.#shared.set(key, shared)
    clearTimeout(shared.expiry)
    shared.users++
    const release = (): void => {
      if (--shared.users === 0) shared.expiry = setTimeout(() => void this.#end(key), lingerMs).unref()
    }
    return { tree: shared.tree, release }
  }

  async #end(key: string): Promise<void> {
    const shared = this.#shared.get(key)
    this.#shared.delete(key)
    clearTimeout(shared?.expiry)
    await (await shared?.tree)?.close()
  }
}
