// Turns what went wrong upstream into the error that the caller hears.
import { retryAfterMs } from '#lib/retry'
import { type ErrorCode, HostError } from '#sdk'
import type { Body } from './body.ts'
import type { Connector, Endpoint, Reply } from './connector.ts'

interface FailureTraits {
  /** Another try may succeed. */
  isTransient?: boolean
  /** How long the upstream asked to be left alone. */
  pauseMs?: number
  /** The answer took too long, for us or for the upstream's gateway. */
  isSlow?: boolean
  /** The upstream is up, and turned this very request down. */
  isRejection?: boolean
}

const traitsByError = new WeakMap<object, FailureTraits>()
const transientStatuses = [408, 500, 502, 503, 504]
/** An endpoint that has moved answers so, with a web page or with anything else. */
const goneStatuses = [404, 405, 410]
const rejectionStatuses = [400, 422]

export function failure(code: ErrorCode, message: string, traits: FailureTraits): HostError {
  const error = new HostError(code, message)
  traitsByError.set(error, traits)
  return error
}

export function traitsOf(error: unknown): FailureTraits {
  return traitsByError.get(error as object) ?? {}
}

export function drift({ id, source }: Connector, detail: string): HostError {
  return new HostError(
    'upstream_drift',
    `${source} answered in a shape that the connector "${id}" does not know: ${detail}. The connector needs an update.`,
  )
}

/** The error for an answer that is a failure, by its status or by what it says. */
export function failureIn(connector: Connector, reply: Reply, body: Body, endpoint?: Endpoint): HostError | undefined {
  const { status, headers } = reply
  const { source, rate, key } = connector
  const rejection = endpoint?.rejection?.(reply)
  const refusal = rejection ?? connector.refusal?.(body.doc)
  const saysThrottled = endpoint?.meansThrottled?.(reply)
  const isOk = status >= 200 && status < 300
  if (isOk && !refusal && !saysThrottled) return undefined

  const reason = refusal ?? commonReason(body)
  const said = reason ? `: ${reason.replace(/\s+/g, ' ').replace(/\.$/, '')}.` : '.'
  const pauseMs = retryAfterMs(headers.get('retry-after'))
  const isThrottled =
    saysThrottled || status === 429 || rate.throttleStatuses?.includes(status) || (status === 503 && pauseMs)
  if (isThrottled) {
    const when = pauseMs ? `in ${Math.ceil(pauseMs / 1000)} s` : 'later'
    const hint = key ? ` An API key, in ${key.variable}, raises the limit.` : ''
    const message = `${source} is throttling requests (status ${status})${said} Try again ${when}.${hint}`
    return failure('rate_limited', message, { isTransient: true, pauseMs })
  }
  if (transientStatuses.includes(status) && !rejection) {
    const message = `${source} failed with status ${status}${said} Try again later.`
    return failure('upstream_error', message, { isTransient: true, isSlow: status === 504 })
  }
  const isRejection =
    goneStatuses.includes(status) ||
    rejection !== undefined ||
    (reason !== undefined && rejectionStatuses.includes(status))
  return failure('upstream_error', `${source} refused the request (status ${status})${said}`, { isRejection })
}

/** Where most services put their reason. A web page is never quoted. */
export function commonReason({ format, text, doc }: Body): string | undefined {
  if (format === 'text') return /^[^<{[]/.test(text) ? text : undefined
  return [...doc.texts('error'), ...doc.texts('error.message'), ...doc.texts('message')].join(': ') || undefined
}
