import { hash } from 'node:crypto'

/** The same seed gives the same choices. Timing still differs from run to run. */
export class Random {
  readonly #seed: string
  #drawn = 0

  constructor(seed: string) {
    this.#seed = seed
  }

  /** From 0, and below 1. */
  next(): number {
    return hash('sha256', `${this.#seed}/${this.#drawn++}`, 'buffer').readUInt32BE() / 2 ** 32
  }

  pick<Item>(items: readonly Item[]): Item | undefined {
    return items[Math.floor(this.next() * items.length)]
  }
}
