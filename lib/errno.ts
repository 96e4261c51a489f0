import { getSystemErrorMap } from 'node:util'

/** The code of an error that came from the operating system. */
export function errnoOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code
  return typeof code === 'string' && /^E[A-Z0-9]+$/.test(code) ? code : undefined
}

/** Whether the error says that nothing, or something else, is where a folder or file was expected. */
export function isGone(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR', 'ELOOP'].includes(errnoOf(error) ?? '')
}

/** The system's words for an error, such as "permission denied". Node's own message also names the path. */
export function describeErrno(error: unknown): string | undefined {
  const errno = errnoOf(error)
  return [...getSystemErrorMap().values()].find(([name]) => name === errno)?.[1]
}

/** Undefined if the operating system refuses. Any other error is thrown. */
export function attempt<Value>(work: () => Value): Value | undefined {
  try {
    return work()
  } catch (error) {
    if (errnoOf(error) === undefined) throw error
    return undefined
  }
}
