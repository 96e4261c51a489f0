import { tell } from './print.ts'

export const exitStatus = { failed: 1, usage: 2, unchecked: 3 } as const

/** The command was given something that it cannot work with. */
export class UsageError extends Error {}

export const stopSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

/** npm passes on a Ctrl-C that its child has had from the terminal too, and that is one request. */
const echoMs = 100

/** Runs `stop` at the first Ctrl-C or request to end, and exits at once at the second. */
export function onStopRequest(stop: () => void): void {
  let askedAt: number | undefined
  for (const signal of stopSignals) {
    process.on(signal, () => {
      if (askedAt === undefined) {
        askedAt = performance.now()
        stop()
      } else if (performance.now() - askedAt > echoMs) {
        tell('Stopping at once.', 'warn')
        process.exit(exitStatus.failed)
      }
    })
  }
}

/** Aborts at the first request to stop. */
export function stopSignal(reason?: Error): AbortSignal {
  const stop = new AbortController()
  onStopRequest(() => stop.abort(reason))
  return stop.signal
}
