import { useEffect, useMemo } from 'preact/hooks'
import { isOnline, isVisible, reconnections } from '../api/connection.ts'
import { Observable, useObservable } from '../store.ts'

interface Options {
  /** Loads again this often. */
  everyMs?: number
  /** Loads again when this changes. */
  revision?: string | number
  /** Goes on while the tab is hidden. */
  evenHidden?: boolean
  isPaused?: boolean
}

/** The latest answer to one question. It is kept while a newer one is on its way, and while the host is away. */
export class Loaded<Value> extends Observable {
  value: Value | undefined
  error: unknown
  readonly #load: () => Promise<Value>
  #revision?: string
  #isLoading = false
  #isStale = false

  constructor(load: () => Promise<Value>) {
    super()
    this.#load = load
  }

  /** Loads, unless it already has for this revision. */
  reach(revision: string): void {
    if (revision === this.#revision) return
    this.#revision = revision
    void this.reload()
  }

  /** One request at a time, so that a burst of changes costs two, and answers cannot overtake each other. */
  readonly reload = async (): Promise<void> => {
    this.#isStale = true
    if (this.#isLoading) return
    this.#isLoading = true
    while (this.#isStale) {
      this.#isStale = false
      try {
        this.value = await this.#load()
        this.error = undefined
      } catch (error) {
        // A lost connection is told once, by the shell.
        if (isOnline.value) this.error = error
      }
      this.changed()
    }
    this.#isLoading = false
  }
}

/** `key` names the question: when it changes, the old answer is dropped. */
export function useLoad<Value>(key: unknown[], load: () => Promise<Value>, options: Options = {}): Loaded<Value> {
  const loaded = useObservable(useMemo(() => new Loaded(load), key))
  const { everyMs, revision, evenHidden, isPaused } = options

  useEffect(() => {
    const catchUp = (): void => {
      if (!isPaused) loaded.reach(`${revision} ${reconnections.value}`)
    }
    catchUp()
    return reconnections.subscribe(catchUp)
  }, [loaded, revision, isPaused])

  useEffect(() => {
    if (!everyMs || isPaused) return
    const poll = (): void => void ((evenHidden || isVisible.value) && loaded.reload())
    const timer = setInterval(poll, everyMs)
    const unsubscribe = isVisible.subscribe(poll)
    return () => {
      clearInterval(timer)
      unsubscribe()
    }
  }, [loaded, everyMs, evenHidden, isPaused])

  return loaded
}
