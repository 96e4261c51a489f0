import { APICallError } from '@ai-sdk/provider'
import { retry, retryAfterMs } from '#lib/retry'
import type { Endpoint } from './endpoints.ts'
import { toHostError } from './failures.ts'

const firstPauseMs = 1000
/** A server that asks for a longer wait has run out of quota, and the caller should hear so now. */
const longestPauseMs = 120_000

/** Tries again after throttling, a server's fault or a broken connection. Throws `HostError`, or the abort's reason. */
export function withRetries<Result>(
  send: () => PromiseLike<Result>,
  { endpoint, maxRetries, signal }: { endpoint: Endpoint; maxRetries: number; signal: AbortSignal },
): Promise<Result> {
  return retry(send, signal, (error, tries) => {
    const pauseMs = tries <= maxRetries ? pauseAfter(error, tries) : null
    if (pauseMs === null || pauseMs > longestPauseMs) throw toHostError(error, tries, endpoint)
    return pauseMs
  })
}

function pauseAfter(error: unknown, tries: number): number | null {
  if (!APICallError.isInstance(error) || !error.isRetryable) return null
  // At random, so that the requests of a batch do not all come back together.
  const backOff = Math.min(firstPauseMs * 2 ** (tries - 1) * (0.5 + Math.random()), longestPauseMs)
  return retryAfterMs(error.responseHeaders?.['retry-after']) ?? backOff
}
