import { setTimeout as sleep } from 'node:timers/promises'

/**
 * Tries until `attempt` succeeds. `onFailure` returns the milliseconds to wait, or throws to give up.
 * An aborted signal throws its reason.
 */
export async function retry<Result>(
  attempt: () => PromiseLike<Result>,
  signal: AbortSignal,
  onFailure: (error: unknown, tries: number) => number,
): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt()
    } catch (error) {
      signal.throwIfAborted()
      await sleep(onFailure(error, tries), undefined, { signal }).catch(() => signal.throwIfAborted())
    }
  }
}

/** `Retry-After` is seconds, perhaps with a fraction, or a date. Undefined if it is neither, or has passed. */
export function retryAfterMs(header: string | null | undefined): number | undefined {
  if (!header) return undefined
  const ms = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000
  return ms >= 0 ? ms : undefined
}
