/** Work with the same key runs one after another, whether or not the work before it failed. */
export class KeyedMutex {
  readonly #last = new Map<string, Promise<unknown>>()

  run<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const turn = (this.#last.get(key) ?? Promise.resolve()).then(work, work)
    this.#last.set(key, turn)
    return turn.finally(() => this.#last.get(key) === turn && this.#last.delete(key))
  }
}
