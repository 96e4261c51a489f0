import type { OutputChange } from '../contract.ts'

/** A line that a later carriage return overwrites before anyone could see it. An escape may move the cursor. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: terminals use them
const overwritten = /\r[^\r\n\x1b]*(?=\r[^\r\n])/g

/** Gathers changes between events, and drops those that later ones make pointless. */
export class ChangeBatch {
  #changes: OutputChange[] = []
  readonly #updates = new Map<string, Extract<OutputChange, { change: 'update' }>>()

  add(change: OutputChange): void {
    const last = this.#changes.at(-1)
    if (change.change === 'update') {
      this.#updates.set(change.display_id, change)
    } else if (change.change === 'clear') {
      this.#changes = [change]
    } else if (
      last?.change === 'add' &&
      last.output.output_type === 'stream' &&
      change.output.output_type === 'stream' &&
      last.output.name === change.output.name
    ) {
      last.output.text += change.output.text
    } else {
      this.#changes.push({ ...change, output: { ...change.output } })
    }
  }

  take(): OutputChange[] {
    const changes = [...this.#changes, ...this.#updates.values()]
    for (const change of changes) {
      if (change.change === 'add' && change.output.output_type === 'stream') {
        change.output.text = change.output.text.replace(overwritten, '')
      }
    }
    this.#changes = []
    this.#updates.clear()
    return changes
  }
}
