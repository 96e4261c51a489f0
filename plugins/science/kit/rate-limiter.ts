import { setTimeout as sleep } from 'node:timers/promises'
import { eq, lte, sql } from 'drizzle-orm'
import { KeyedMutex } from '#lib/mutex'
import { type Database, HostError } from '#sdk'
import { budgets } from '../tables.ts'

/** The longest that a call waits out an upstream's request for a pause. Past that, it fails at once. */
export const maxWaitMs = 120_000
/** A longer pause would outlive its cause, such as the lack of an API key. */
const maxPauseMs = 300_000
/** Requests that leave evenly do not arrive evenly. */
const jitterMargin = 1.1

/** Spaces the requests to each upstream host. The next free moment is in the store, so all processes share it. */
export class RateLimiter {
  readonly #db: Database
  readonly #queues = new KeyedMutex()

  constructor(db: Database) {
    this.#db = db
  }

  /** Resolves when one request may leave. This process's callers are served in order. */
  takeTurn(host: string, perSecond: number, signal: AbortSignal): Promise<void> {
    const gapMs = Math.round((1000 / perSecond) * jitterMargin)
    return this.#queues.run(host, () => this.#claim(host, gapMs, signal))
  }

  pause(host: string, ms: number): void {
    const free_at = Date.now() + Math.ceil(Math.min(ms, maxPauseMs))
    this.#db
      .insert(budgets)
      .values({ host, free_at })
      .onConflictDoUpdate({ target: budgets.host, set: { free_at: sql`max(free_at, ${free_at})` } })
      .run()
  }

  // A turn is claimed when it is due, not booked ahead: a cancelled call wastes none, and a pause holds everyone.
  async #claim(host: string, gapMs: number, signal: AbortSignal): Promise<void> {
    for (;;) {
      signal.throwIfAborted()
      const now = Date.now()
      const free_at = now + gapMs
      const { changes } = this.#db
        .insert(budgets)
        .values({ host, free_at })
        .onConflictDoUpdate({ target: budgets.host, set: { free_at }, setWhere: lte(budgets.free_at, now) })
        .run()
      if (changes > 0) return

      const waitMs = (this.#db.select().from(budgets).where(eq(budgets.host, host)).get()?.free_at ?? now) - now
      if (waitMs > maxWaitMs + gapMs) {
        throw new HostError('rate_limited', `${host} asked for a pause. Try again in ${Math.ceil(waitMs / 1000)} s.`)
      }
      await sleep(waitMs, undefined, { signal })
    }
  }
}
