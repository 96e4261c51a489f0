import { useLayoutEffect, useReducer } from 'preact/hooks'

/** Something that changes outside any component. */
export class Observable {
  readonly #listeners = new Set<() => void>()

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  protected changed(): void {
    for (const listener of this.#listeners) listener()
  }
}

export class Store<Value> extends Observable {
  #value: Value

  constructor(value: Value) {
    super()
    this.#value = value
  }

  get value(): Value {
    return this.#value
  }

  set value(next: Value) {
    if (next === this.#value) return
    this.#value = next
    this.changed()
  }
}

/** Renders the component again at each change. */
export function useObservable<Source extends Observable>(source: Source): Source {
  const [, render] = useReducer<number, void>((count) => count + 1, 0)
  useLayoutEffect(() => source.subscribe(render), [source])
  return source
}
