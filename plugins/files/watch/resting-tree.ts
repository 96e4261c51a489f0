import type { Budget } from '../budget.ts'
import type { Tree, TreeIndex } from '../rules/tree-index.ts'
import { FolderWatches, hearWaitingChanges } from './folder-watches.ts'

/** Below this, to look at each folder costs less than to ask whether any has changed. */
const fewFolders = 8

/** Spares a tree in which nothing has changed the look at each of its folders. */
export class RestingTree {
  readonly index: TreeIndex
  readonly #watches: FolderWatches
  #tree: Tree | undefined
  #changes = 0

  constructor(root: string, index: TreeIndex) {
    this.index = index
    this.#watches = new FolderWatches(root, () => {
      this.#tree = undefined
      this.#changes++
    })
  }

  async look(budget: Budget): Promise<Tree> {
    if (this.#tree) await hearWaitingChanges()
    // No watch hears that a folder above the root has been renamed.
    if (this.#tree && this.index.hasSameRoot()) return this.#tree
    this.#tree = undefined
    const before = this.#changes
    const tree = await this.index.refresh(budget)
    if (tree.folders.size < fewFolders) return tree
    if (this.#watches.isComplete && this.#watches.cover(tree.folders)) this.#changes++
    if (this.#watches.isComplete && this.#changes === before) this.#tree = tree
    return tree
  }

  close(): void {
    this.#tree = undefined
    // A look that is under way must not begin to watch again.
    this.#watches.isComplete = false
    this.#watches.close()
  }
}
