export function compare(a: string, b: string): number {
  return a < b ? -1 : Number(a > b)
}

/** Keeps the items with the smallest keys, in memory that does not grow with how many are offered. */
export class Smallest<Item> {
  offered = 0
  readonly #size: number
  #kept: [key: string, item: Item][] = []
  /** The largest key that can still be among them. */
  #limit: string | undefined

  constructor(size: number) {
    this.#size = size
  }

  offer(key: string, item: Item): void {
    this.offered++
    if (this.#limit !== undefined && key > this.#limit) return
    if (this.#kept.push([key, item]) >= 2 * this.#size) this.#trim()
  }

  items(): Item[] {
    this.#trim()
    return this.#kept.map(([, item]) => item)
  }

  #trim(): void {
    this.#kept = this.#kept.sort(([a], [b]) => compare(a, b)).slice(0, this.#size)
    this.#limit = this.#kept[this.#size - 1]?.[0]
  }
}
