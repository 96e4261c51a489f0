import { addAbortListener } from 'node:events'
import { HostError } from '#sdk'

/** Progress keeps a call alive for this long, or for its own deadline if that is longer. */
const longestSeconds = 3600

/** `signal` aborts at expiry, or with one of `causes`. `extend` starts the count again, for a server that is at work. */
export function startDeadline(
  seconds: number,
  causes: AbortSignal[],
): { signal: AbortSignal; extend(): void; cancel(): void } {
  const stop = new AbortController()
  // Not AbortSignal.any, with which a connection would hold on to every call that it has served.
  const listeners = causes.map((cause) => addAbortListener(cause, () => stop.abort(cause.reason)))
  const after = (limit: number, message: string): NodeJS.Timeout =>
    setTimeout(() => stop.abort(new HostError('timeout', `${message} The call may have had effects.`)), limit * 1000)
  const longest = Math.max(seconds, longestSeconds)
  const silence = after(
    seconds,
    `It gave no answer and no progress for ${seconds} s. If it needs longer, pass timeout.`,
  )
  const overall = after(longest, `It did not finish within ${longest} s.`)
  return {
    signal: stop.signal,
    extend: () => void silence.refresh(),
    cancel() {
      clearTimeout(silence)
      clearTimeout(overall)
      for (const listener of listeners) listener[Symbol.dispose]()
    },
  }
}
