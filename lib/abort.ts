/** Stops waiting when the signal aborts. The work itself goes on. */
export function untilAborted<Value>(signal: AbortSignal, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort)
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}

/** Waits for the work, but no longer than this, or until the signal aborts. The work itself goes on. */
export function waitAtMost(
  work: Promise<unknown>,
  seconds: number | undefined,
  signal?: AbortSignal,
): Promise<unknown> {
  let timer: NodeJS.Timeout | undefined
  const givenUp = new Promise((resolve) => {
    signal?.addEventListener('abort', resolve)
    if (seconds !== undefined) timer = setTimeout(resolve, seconds * 1000)
  })
  return Promise.race([work, givenUp]).finally(() => clearTimeout(timer))
}
