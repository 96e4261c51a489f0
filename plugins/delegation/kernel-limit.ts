import pLimit, { type LimitFunction } from 'p-limit'

/**
 * Bounds the live kernels of child agents. Each depth has its own slots: an agent waits only for those below it,
 * which never need the slot that it holds, so there is no deadlock.
 */
export class KernelLimit {
  readonly #perDepth: number
  readonly #queues: LimitFunction[] = []

  constructor(perDepth: number) {
    this.#perDepth = perDepth
  }

  /** Waits for a slot, and returns the function that gives it back. An abort ends the wait, with no slot. */
  take(depth: number, signal: AbortSignal): Promise<() => void> {
    const queue = this.#queues[depth] ?? pLimit(this.#perDepth)
    this.#queues[depth] = queue
    return new Promise((admit) => {
      signal.addEventListener('abort', () => admit(() => {}))
      void queue(() => (signal.aborted ? undefined : new Promise<void>((giveBack) => admit(giveBack))))
    })
  }
}
