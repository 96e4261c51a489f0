import { ProtocolError, ProtocolErrorCode, SdkHttpError } from '@modelcontextprotocol/client'
import { clip } from '#lib/wording'
import { type ErrorCode, HostError, messageOf } from '#sdk'

const byStatus: Record<number, [ErrorCode, string]> = {
  401: ['upstream_error', ' Check the key in its "headers". Signing in by OAuth is not supported.'],
  403: ['upstream_error', ' Check the key in its "headers".'],
  404: ['upstream_error', ' Check its "url".'],
  429: ['rate_limited', ' Try again later.'],
}

/** What a caller hears of a server's failure. */
export function explain(id: string, error: unknown, log = ''): HostError {
  const [code, reason] = classify(error)
  return new HostError(code, `The MCP server "${id}" failed. ${reason}${log && `\nThe end of its output:\n${log}`}`, {
    cause: error,
  })
}

function classify(error: unknown): [ErrorCode, string] {
  if (error instanceof HostError) return [error.code, error.message]
  const message = clip(messageOf(error), 1000)
  if (error instanceof SdkHttpError) {
    const [code, remedy] = byStatus[error.status] ?? ['upstream_error', '']
    return [code, `It answered with status ${error.status}.${remedy} (${message})`]
  }
  if (error instanceof ProtocolError) {
    const isCallersFault = error.code === ProtocolErrorCode.InvalidParams
    return [isCallersFault ? 'invalid_input' : 'upstream_error', `It answered with error ${error.code}: ${message}`]
  }
  if (error instanceof TypeError && error.cause)
    return ['unavailable', `It cannot be reached: ${messageOf(error.cause)}.`]
  return ['upstream_error', message]
}
