import { addAbortListener } from 'node:events'
import { HostError } from '#sdk'

/** Progress keeps a call alive for this long, or for its own deadline if that is longer. */
const longestSeconds = 3600

interface Deadline {
  /** Aborts when it expires, or with one of its `causes`. */
  readonly signal: AbortSignal
  /** Starts the count again, since the server has shown that it is at work. */
  extend(): void
  cancel(): void
}

export function startDeadline(seconds: number, causes: AbortSignal[]): Deadline {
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
