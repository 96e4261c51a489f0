/** A map that forgets its oldest entry when it is full. */
export class BoundedMap<Value> extends Map<string, Value> {
  readonly #most: number

  constructor(most: number) {
    super()
    this.#most = most
  }

  override set(key: string, value: Value): this {
    const [oldest] = super.set(key, value).keys()
    if (oldest !== undefined && this.size > this.#most) this.delete(oldest)
    return this
  }
}
