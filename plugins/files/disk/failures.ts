import { describeErrno, errnoOf } from '#lib/errno'
import { clip } from '#lib/wording'
import { type ErrorCode, HostError } from '#sdk'

const explanations: Record<string, [ErrorCode, string]> = {
  ENOENT: ['not_found', 'does not exist. Paths start at the workspace; list_dir and glob show what is there.'],
  ENOTDIR: ['not_found', 'cannot be reached: a part of it that should be a folder is not one.'],
  ELOOP: ['denied', 'passes through links that loop, or that changed while it was being opened.'],
  EEXIST: ['conflict', 'already exists. Choose another name.'],
  ENAMETOOLONG: ['invalid_input', 'is too long a name for the file system.'],
  EACCES: ['denied', "is closed to the host's user by its permissions. Its owner can change them."],
}

export function refusal(code: ErrorCode, path: string, reason: string, cause?: unknown): HostError {
  return new HostError(code, `"${clip(path, 300)}" ${reason}`, { cause })
}

/** Words a system error for the caller. Node's own message would name a descriptor, not the file. */
export function explain(error: unknown, path: string): unknown {
  const known = explanations[errnoOf(error) ?? '']
  if (known) return refusal(known[0], path, known[1])
  const description = describeErrno(error)
  return description ? refusal('failed', path, `could not be used: ${description}.`, error) : error
}

export function explaining<Value>(path: string, work: () => Value): Value {
  try {
    return work()
  } catch (error) {
    throw explain(error, path)
  }
}
