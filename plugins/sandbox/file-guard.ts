import { join, relative } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { type Guarded, protectedFolders, type WatchedTree } from 'labhost/plugins/files/contract'
import { follow } from '#lib/links'
import { isWithin } from '#lib/paths'
import { clip } from '#lib/wording'
import { HostError, type Mount, messageOf, type Settings } from '#sdk'
import { type AutorunListeners, AutorunWatch, identityOf } from './autorun-watch.ts'
import type { FileScope } from './contract.ts'
import { FileLayout, nameOf } from './layout.ts'
import type { SandboxProcesses } from './process/sandbox-processes.ts'
import { changeRunning, type Restriction, type SandboxChange } from './remount.ts'
import type { Lease, Trees } from './trees.ts'

interface GuardContext extends FileScope, AutorunListeners {
  settings: Settings
  trees: Trees
  /** What the process could touch if nothing in its trees were guarded. Each call gives a new one. */
  unguardedLayout(): FileLayout
  /** With more restrictions than this, they are made once the sandbox has been built. */
  maxAtStart: number
  /** Interpreters that may run outside the sandbox. */
  pythons: readonly string[]
}

/** Keeps one sandboxed process from the secrets, denied paths and autorun files of its trees, as these change. */
export class FileGuard {
  /** What the process starts with. */
  layout = new FileLayout()
  readonly unguardedLayout: GuardContext['unguardedLayout']
  readonly #context: GuardContext
  readonly autorun: AutorunWatch
  #lease: Lease
  #processes: SandboxProcesses | undefined
  #mountedAutorun: string[] = []
  #following: Promise<string | undefined> = Promise.resolve(undefined)
  #deferred: Restriction[] = []
  #applied = new Set<string>()
  #appliedFor: readonly Guarded[] = []

  /** Takes stock, before the process starts. */
  static async open(context: GuardContext): Promise<FileGuard> {
    const guard = new FileGuard(
      context,
      await context.trees.lease(context.workspace, context.mounts(), context.denied()),
    )
    try {
      const found = await lookAt(guard.#lease.trees)
      const layout = guard.#layoutOf(found)
      await guard.#watchAutorun()
      guard.#mountedAutorun = guard.#lease.trees.flatMap((tree, index) => topLevelScripts(tree, found[index]))
      for (const path of guard.#mountedAutorun) layout.restrict(path, 'read')
      const restrictions = restrictionsIn(layout)
      guard.#applied = new Set(restrictions.map(keyOf))
      guard.#appliedFor = found
      guard.#deferred = restrictions.length > context.maxAtStart ? restrictions : []
      guard.layout = guard.isDeferred ? context.unguardedLayout() : layout
      return guard
    } catch (error) {
      await guard.close()
      throw error
    }
  }

  private constructor(context: GuardContext, lease: Lease) {
    this.#context = context
    this.unguardedLayout = context.unguardedLayout
    this.#lease = lease
    this.autorun = new AutorunWatch(context.workspace, context)
  }

  /** The process must not proceed until `follow` has returned. */
  get isDeferred(): boolean {
    return this.#deferred.length > 0
  }

  /** Without `processes`, taking a path away takes a restart. */
  async follow(processes: SandboxProcesses | undefined): Promise<void> {
    this.#processes = processes
    this.autorun.follow(processes, this.#mountedAutorun)
    if (!processes || !this.isDeferred) return
    const count = this.#deferred.length
    await processes.untilBuilt()
    await this.#change({ restrictions: this.#deferred.splice(0) }).catch((error) => {
      throw new HostError(
        'unavailable',
        `The sandbox could not guard ${count} paths: ${messageOf(error)}. Move secret and denied files into a few folders that are guarded whole.`,
      )
    })
  }

  /** Takes away what has to be guarded by now. If that cannot be done, it returns why the process has to be replaced. */
  async beforeWork(): Promise<string | undefined> {
    const failure = (await this.followMounts()) ?? (await this.#restrict(await lookAt(this.#lease.trees)))
    await this.autorun.beforeWork()
    return failure
  }

  /** Adds the mounts that have been granted since it started. If that cannot be done, it returns why. */
  followMounts(): Promise<string | undefined> {
    this.#following = this.#following.then(async (failure) => {
      try {
        for (const mount of await this.#renewLease()) await this.#add(mount)
        return failure
      } catch (error) {
        return `its folders had to change, and ${messageOf(error)}`
      }
    })
    return this.#following
  }

  async close(): Promise<void> {
    await this.autorun.close()
    this.#lease.release()
  }

  /** Takes up the rules and mounts as they are now. Returns the mounts that are new. */
  async #renewLease(): Promise<Mount[]> {
    const { trees, workspace } = this.#context
    const [mounts, denied, earlier] = [this.#context.mounts(), this.#context.denied(), this.#lease]
    if (isDeepStrictEqual([mounts, denied], [earlier.mounts, earlier.denied])) return []
    await this.autorun.check()
    this.#lease = await trees.lease(workspace, mounts, denied)
    await this.#watchAutorun().finally(() => earlier.release())
    return mounts.filter((mount) => !earlier.mounts.includes(mount))
  }

  #watchAutorun(): Promise<void> {
    const layout = this.unguardedLayout()
    return this.autorun.watch(this.#lease.trees.filter(({ root }) => layout.accessTo(root) === 'write'))
  }

  /** What lies in it is guarded before it comes into view, since the cell that asked for it is still running. */
  async #add({ path, given }: Mount): Promise<void> {
    const layout = this.#layoutOf(await lookAt(this.#lease.trees))
    const within = restrictionsIn(layout).filter((each) => isWithin(each.path, path))
    const layers = layout.layers().filter((layer) => isWithin(layer.path, path))
    const links = layout.links().filter(({ path: link }) => isWithin(given, link))
    await this.#change({ add: { layers, links }, restrictions: within.filter(({ access }) => access === 'pinned') })
    for (const each of within) this.#applied.add(keyOf(each))
  }

  #layoutOf(found: readonly Guarded[]): FileLayout {
    const { settings, workspace } = this.#context
    const layout = this.unguardedLayout()
    const ownFolders = workspace ? protectedFolders.map((name) => join(workspace, name)) : []
    for (const path of found.flatMap(({ hidden }) => hidden)) layout.restrict(path, 'hidden')
    for (const path of [...found.flatMap(({ readOnly }) => readOnly), ...settings.codePaths, ...ownFolders])
      layout.restrict(path, 'read')
    return layout
  }

  async #restrict(found: readonly Guarded[]): Promise<string | undefined> {
    if (found.length === this.#appliedFor.length && found.every((each, index) => each === this.#appliedFor[index]))
      return undefined
    const wanted = new Map(restrictionsIn(this.#layoutOf(found)).map((each) => [keyOf(each), each]))
    const missing = [...wanted].flatMap(([key, each]) => (this.#applied.has(key) ? [] : each))
    const hidden = this.#names(missing.filter(({ access }) => access === 'hidden'))
    if (missing.length > 0) {
      try {
        await this.#change({ restrictions: missing })
      } catch (error) {
        return `${hidden || this.#names(missing)} had to be guarded, and ${messageOf(error)}`
      }
    }
    if (hidden) {
      const message = `Cells can no longer open these, which have the name of a secret or are denied by a rule: ${hidden}.`
      this.#context.onNotice({ kind: 'files_hidden', message })
    }
    this.#applied = new Set(wanted.keys())
    this.#appliedFor = found
    return undefined
  }

  async #change(change: SandboxChange): Promise<void> {
    if (!this.#processes) throw new Error('this sandbox cannot change while it runs')
    await changeRunning(this.#processes.init, change, this.#context.pythons)
  }

  #names(restrictions: readonly Restriction[]): string {
    const names = restrictions.map(({ path }) => nameOf(path, this.#context.workspace))
    return clip(names.join(', '), 500)
  }
}

function lookAt(trees: readonly WatchedTree[]): Promise<Guarded[]> {
  const look = async (tree: WatchedTree): Promise<Guarded> => {
    const found = await tree.look().catch((error) => {
      throw new HostError(
        'unavailable',
        `No cell can run, because ${tree.root} could not be checked for secrets: ${messageOf(error)}. An operator can ` +
          'mount less, raise options.kernel.searchSeconds, or list folders that hold no secrets under "unsearched".',
      )
    })
    const [unnamable] = found.unnamable
    if (!unnamable) return found
    throw new HostError(
      'unavailable',
      `No cell can run, because ${unnamable} has to be guarded, and its path is not UTF-8. Rename it.`,
    )
  }
  return Promise.all(trees.map(look))
}

/** Those of the folder that a person has open. Deeper ones are not mounted, since a cell could then not delete a clone. */
function topLevelScripts({ root }: WatchedTree, found: Guarded | undefined): string[] {
  const isTopLevel = (path: string): boolean => /^(\.[^/]+\/)?[^/]+$/.test(relative(root, path))
  const scripts = found?.autorun.filter(({ path, kind }) => kind === 'script' && isTopLevel(path)) ?? []
  return scripts.map(({ path }) => path).filter((path) => follow(path)?.links.length === 0)
}

/** Deepest first, since a folder that is covered can no longer be entered. */
function restrictionsIn(layout: FileLayout): Restriction[] {
  const pins = layout.pinned().map((path) => ({ path, access: 'pinned' as const }))
  const layers = layout.restrictions()
  return [...pins, ...layers.reverse()]
}

function keyOf({ path, access }: Restriction): string {
  return `${access} ${identityOf(path)} ${path}`
}
