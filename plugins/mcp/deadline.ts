import { HostError } from '#sdk'

/** Progress keeps a call alive for this long, or for its own deadline if that is longer. */
const longestSeconds = 3600

interface Deadline {
  /** Starts the count again, since the server has shown that it is at work. */
  extend(): void
  cancel(): void
}

export function startDeadline(seconds: number, onExpiry: (reason: HostError) => void): Deadline {
  const after = (limit: number, message: string): NodeJS.Timeout =>
    setTimeout(() => onExpiry(new HostError('timeout', `${message} The call may have had effects.`)), limit * 1000)
  const longest = Math.max(seconds, longestSeconds)
  const silence = after(
    seconds,
    `It gave no answer and no progress for ${seconds} s. If it needs longer, pass timeout.`,
  )
  const overall = after(longest, `It did not finish within ${longest} s.`)
  return {
    extend: () => void silence.refresh(),
    cancel() {
      clearTimeout(silence)
      clearTimeout(overall)
    },
  }
}
