import { LRUCache } from 'lru-cache'
import { isWithin } from '#lib/paths'
import { type Call, HostError, messageOf, type Settings } from '#sdk'
import { Budget, OverBudget, type ScanLimits } from '../budget.ts'
import { RestingTree } from '../watch/resting-tree.ts'
import { Aliases } from './aliases.ts'
import { type Checked, Checker, holdToFileRules, type Use } from './checker.ts'
import { PathRules, privatePathsIn } from './path-rules.ts'
import { SecretSearch } from './secret-paths.ts'
import { TreeIndex } from './tree-index.ts'

const treesRemembered = 64

/** For a session on this machine. */
export class AccessChecker extends Checker<PathRules> {
  readonly #settings: Settings
  readonly #limits: ScanLimits
  readonly #workspaces: LRUCache<string, RestingTree>
  readonly #mounts: LRUCache<string, SecretSearch>

  constructor(settings: Settings, limits: ScanLimits) {
    super()
    this.#settings = settings
    this.#limits = limits
    const skip = [...settings.privatePaths, ...settings.unsearched]
    this.#mounts = new LRUCache({
      max: treesRemembered,
      memoMethod: (root) => new SecretSearch(root, (folder) => !skip.includes(`${root}/${folder}`)),
    })
    this.#workspaces = new LRUCache({
      max: treesRemembered,
      dispose: (tree) => tree.close(),
      memoMethod(workspace) {
        const hidden = privatePathsIn(settings, workspace)
        const index = new TreeIndex(workspace, (folder) => !hidden.includes(`${workspace}/${folder}`))
        return new RestingTree(workspace, index)
      },
    })
  }

  /** A search walks by name, so it must know of a change even before its event has come. A read opens by descriptor. */
  rules(call: Call, use?: Use): Promise<PathRules> {
    const { workspace } = call.session
    return this.#searching(call, async (budget) => {
      const known = this.#workspaces.memo(workspace)
      const tree = await (use === 'read' ? known.look(budget) : known.index.refresh(budget))
      return new PathRules(this.#settings, call, tree, await Aliases.of(workspace, tree.links, budget))
    })
  }

  close(): void {
    this.#workspaces.clear()
  }

  protected async find(call: Call, given: string, use: Use, known?: PathRules): Promise<Checked<PathRules>> {
    const access = use === 'write' ? 'write' : 'read'
    const rules = known ?? (await this.rules(call, use))
    const target = rules.admit(given, access)
    if (use !== 'list') holdToFileRules(call, target, access)
    const roots = call.mounts
      .flatMap(({ path }) => (this.#settings.unsearched.includes(path) ? [] : path))
      .filter((root) => (isWithin(target.path, root) || isWithin(root, target.path)) && !rules.mountAliases.has(root))
    if (roots.length === 0 || isWithin(target.path, rules.workspace)) return { target, rules }
    for (const root of roots) {
      const { aliases } = await this.#searching(call, (budget) => this.#mounts.memo(root).run(budget))
      rules.mountAliases.set(root, aliases)
    }
    return { target: rules.admit(given, access), rules }
  }

  async #searching<Found>({ signal }: Call, search: (budget: Budget) => Promise<Found>): Promise<Found> {
    try {
      return await search(new Budget(this.#limits, signal))
    } catch (error) {
      signal.throwIfAborted()
      const remedy =
        error instanceof OverBudget
          ? 'raise that limit, or keep large data out of the workspace, --mount it and list it under "unsearched"'
          : 'make that folder readable, or move it out of the workspace'
      throw new HostError(
        'denied',
        `No file can be used, because the check for links to secrets failed: ${messageOf(error)}. An operator can ${remedy}.`,
      )
    }
  }
}
