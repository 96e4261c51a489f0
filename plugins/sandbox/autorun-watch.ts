import { lstatSync } from 'node:fs'
import type { AutorunGuard, Guarded, Held, WatchedTree } from 'labhost/plugins/files/contract'
import { isWithin } from '#lib/paths'
import { messageOf, type Notice } from '#sdk'
import { Authorship } from './authorship.ts'
import { nameOf } from './layout.ts'
import type { SandboxProcesses } from './process/sandbox-processes.ts'

export interface AutorunListeners {
  onNotice(notice: Notice): void
  /** What was planted could not be set aside, so the process has to end. */
  onFailure(reason: string): void
}

interface Watched {
  tree: WatchedTree
  guard: AutorunGuard
  reviewed: Guarded
}

/** Looking at a tree that keeps changing may take this share of the host's time. */
const busyShare = 0.1
const leastPauseMs = 20
/** So that what it wrote a while ago is not held against a person's change. */
const whileWorkingMs = 1000

/** Sets aside, as soon as it appears, whatever one process leaves for other programs to run. */
export class AutorunWatch {
  readonly #authorship = new Authorship()
  readonly #workspace: string | null
  readonly #listeners: AutorunListeners
  /** Paths that are mounted read-only, so that a change there is a person's, each with the file that it was. */
  readonly #mounted = new Map<string, string>()
  #watched: Watched[] = []
  #turn: Promise<void> = Promise.resolve()
  #timer?: NodeJS.Timeout
  #ticker?: NodeJS.Timeout
  #pauseMs = leastPauseMs

  constructor(workspace: string | null, listeners: AutorunListeners) {
    this.#workspace = workspace
    this.#listeners = listeners
  }

  /** Accepts all that these trees hold now. The process must not be at work. */
  async watch(trees: readonly WatchedTree[]): Promise<void> {
    const watched = await Promise.all(
      trees.map(async (tree) => ({ tree, guard: await tree.newGuard(), reviewed: await tree.look() })),
    )
    for (const { guard, reviewed } of watched) guard.review(reviewed.autorun, () => false)
    for (const { tree } of this.#watched) tree.listeners.delete(this.#checkSoon)
    for (const tree of trees) tree.listeners.add(this.#checkSoon)
    this.#watched = watched
  }

  follow(processes: SandboxProcesses | undefined, mounted: readonly string[]): void {
    if (processes) this.#authorship.follow(processes)
    for (const path of mounted) this.#mounted.set(path, identityOf(path))
  }

  async beforeWork(): Promise<void> {
    await this.check('nothing')
    this.#authorship.workBegins()
    this.#ticker ??= setInterval(this.#checkSoon, whileWorkingMs).unref()
  }

  afterWork(): Promise<void> {
    clearInterval(this.#ticker)
    this.#ticker = undefined
    this.#authorship.workEnds(this.#checkSoon)
    return this.check('writes')
  }

  /** `measures` is how much of the process's state to note, for telling who makes the next change. */
  check(measures: 'nothing' | 'writes' | 'threads' = 'threads'): Promise<void> {
    this.#turn = this.#turn.then(async () => {
      const mark = measures === 'nothing' ? undefined : this.#authorship.mark(measures === 'threads')
      const reviewed = await Promise.all(this.#watched.map((watched) => this.#review(watched)))
      if (mark && reviewed.every(Boolean)) this.#authorship.accountFor(mark)
    })
    return this.#turn
  }

  /** For when the process has gone, and its exit handlers have had their turn. */
  async close(): Promise<void> {
    for (const { tree } of this.#watched) tree.listeners.delete(this.#checkSoon)
    this.#authorship.workBegins()
    await this.check('nothing')
    clearTimeout(this.#timer)
    clearInterval(this.#ticker)
    this.#watched = []
  }

  readonly #checkSoon = (): void => {
    this.#timer ??= setTimeout(async () => {
      const began = performance.now()
      this.#timer = undefined
      await this.check()
      this.#pauseMs = Math.max(leastPauseMs, (performance.now() - began) / busyShare)
    }, this.#pauseMs).unref()
  }

  async #review(watched: Watched): Promise<boolean> {
    const { tree, guard } = watched
    // A search that fails keeps the next cell from running. Until then, the places that are known are checked.
    const found = await tree.look().catch(() => undefined)
    if (found === watched.reviewed) return true
    watched.reviewed = found ?? watched.reviewed
    try {
      const held = guard.review(
        watched.reviewed.autorun,
        (change) => !this.#isMounted(change.path) && this.#authorship.isKernels(change, tree.root),
      )
      for (const each of held) this.#listeners.onNotice({ kind: 'file_held', message: this.#describe(each) })
    } catch (error) {
      this.#listeners.onFailure(`a file that it left for other programs could not be set aside (${messageOf(error)})`)
    }
    for (const [path, identity] of this.#mounted) if (identityOf(path) !== identity) this.#mounted.delete(path)
    return found !== undefined
  }

  #isMounted(path: string): boolean {
    return [...this.#mounted.keys()].some((mounted) => isWithin(path, mounted))
  }

  #describe({ path, heldAs, isRestored, isReserved }: Held): string {
    const [name, held] = [path, heldAs].map((each) => JSON.stringify(nameOf(each, this.#workspace)))
    const done = isRestored ? `The change to ${name} was undone, and is kept as ${held}` : `${name} was renamed ${held}`
    if (isReserved) return `${done}, because cells may not write there.`
    return (
      `${done}, because other programs would run it outside the sandbox. ` +
      `To ask a person for it: host.write_file(${name}, open(${held}).read())`
    )
  }
}

/** A mount is lost when its file is replaced. */
export function identityOf(path: string): string {
  try {
    const { ino, birthtimeMs } = lstatSync(path)
    return `${ino} ${birthtimeMs}`
  } catch {
    return ''
  }
}
