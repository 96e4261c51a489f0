import { type FSWatcher, watch } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { errnoOf } from '#lib/errno'
import { isLocal } from '#lib/file-system'
import type { Tree } from '../rules/tree-index.ts'

/** Every program of this user draws on one allowance of watches. */
const maxWatches = 20_000

/** Only the second turn is sure to come after the event loop has read the changes that were waiting. */
export async function hearWaitingChanges(): Promise<void> {
  await nextTurn()
  await nextTurn()
}

/** Says when anything in a tree has changed, so that a tree at rest need not be searched again. */
export class FolderWatches {
  /** Every change would be heard at once. Only Linux promises that, and only of its own disks. */
  isComplete = process.platform === 'linux'
  readonly #root: string
  readonly #onChange: () => void
  readonly #watches = new Map<string, FSWatcher>()

  constructor(root: string, onChange: () => void) {
    this.#root = root
    this.#onChange = onChange
  }

  /** Returns whether any of the folders was not being watched. What changed there until now has gone unheard. */
  cover(folders: Tree['folders']): boolean {
    const wanted = new Map(
      [...folders].slice(0, maxWatches).map(([folder, { inode }]) => [`${inode} ${folder}`, folder]),
    )
    if (folders.size > maxWatches || [...folders.values()].some(({ isGarbled }) => isGarbled)) this.isComplete = false
    for (const key of this.#watches.keys()) if (!wanted.has(key)) this.#end(key)
    const before = this.#watches.size
    for (const [key, folder] of wanted) if (!this.#watches.has(key)) this.#begin(key, `${this.#root}/${folder}`)
    return this.#watches.size > before
  }

  close(): void {
    for (const key of this.#watches.keys()) this.#end(key)
  }

  #begin(key: string, path: string): void {
    // One event says enough, and a cell that writes in a loop would send millions.
    const once = (): void => {
      this.#end(key)
      this.#onChange()
    }
    try {
      this.#watches.set(key, watch(path, { persistent: false }, once).on('error', once))
      this.isComplete &&= isLocal(path)
    } catch (error) {
      // A folder that has gone has changed its parent.
      if (errnoOf(error) !== 'ENOENT') this.isComplete = false
    }
  }

  #end(key: string): void {
    this.#watches.get(key)?.close()
    this.#watches.delete(key)
  }
}
