import { setImmediate } from 'node:timers/promises'

export interface ScanLimits {
  scanEntries: number
  scanSeconds: number
}

export const defaultScanLimits: ScanLimits = { scanEntries: 1_000_000, scanSeconds: 10 }

const turnMilliseconds = 10

export class OverBudget extends Error {}

/**
 * Bounds a scan, and makes it share the event loop. Scans use the synchronous calls,
 * which cost a tenth as much as those that go through the thread pool.
 */
export class Budget {
  readonly #limits: ScanLimits
  readonly #signal: AbortSignal | undefined
  readonly #deadline: number
  #turnEnds = performance.now() + turnMilliseconds
  #entries = 0

  constructor(limits: ScanLimits, signal?: AbortSignal, deadline = performance.now() + limits.scanSeconds * 1000) {
    this.#limits = limits
    this.#signal = signal
    this.#deadline = deadline
  }

  /** For another pass over the same entries. */
  withSameDeadline(): Budget {
    return new Budget(this.#limits, this.#signal, this.#deadline)
  }

  get millisecondsLeft(): number {
    return Math.max(0, this.#deadline - performance.now())
  }

  /** Counts entries. When it returns true, await `pause()` before going on. */
  spend(entries = 0): boolean {
    this.#entries += entries
    if (this.#entries > this.#limits.scanEntries)
      throw new OverBudget(`it stopped at ${this.#limits.scanEntries} entries (the option files.scanEntries)`)
    const now = performance.now()
    if (now > this.#deadline) throw this.outOfTime()
    return now > this.#turnEnds
  }

  async pause(): Promise<void> {
    await setImmediate()
    this.#signal?.throwIfAborted()
    this.#turnEnds = performance.now() + turnMilliseconds
  }

  outOfTime(): OverBudget {
    return new OverBudget(`it stopped after ${this.#limits.scanSeconds} s (the option files.scanSeconds)`)
  }
}
