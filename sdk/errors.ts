/** Every way a call can fail, with the HTTP status that reports it. */
export const errorStatus = {
  /** An argument is missing, misspelt or malformed. */
  invalid_input: 400,
  /** No plugin that is loaded has the method. */
  unknown_method: 404,
  /** The token is missing or not valid. */
  unauthorized: 401,
  /** A rule, a guard or a person refused. */
  denied: 403,
  /** The thing does not exist, or is not yours to see. */
  not_found: 404,
  /** The thing is in use, or has changed. */
  conflict: 409,
  /** A limit of size or nesting was passed. */
  too_large: 413,
  /** A deadline was passed. */
  timeout: 504,
  /** There is too much at once, here or at an outside service. */
  rate_limited: 429,
  /** An outside service failed. */
  upstream_error: 502,
  /** It answered in an unknown shape, or a replay has no answer on its tape. */
  upstream_drift: 502,
  /** Something that the call needs is missing or stopped. */
  unavailable: 503,
  /** The work was tried, and failed. */
  failed: 422,
  /** A fault in labhost or a plugin. */
  internal: 500,
} as const

export type ErrorCode = keyof typeof errorStatus

export interface Failure {
  code: ErrorCode
  message: string
}

export type Outcome = { result: unknown } | { error: Failure }

// A plugin may bring its own copy of this package, whose class would be a different one.
const brand = Symbol.for('labhost.HostError')

/**
 * A failure that the caller should hear about. The message names the cause and the remedy.
 *
 * @example
 * throw new HostError('not_found', `No plan "${id}". Create one with plan_create.`)
 */
export class HostError extends Error {
  override readonly name: string = 'HostError'
  readonly [brand] = true
  readonly code: ErrorCode

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === 'object' && value !== null && brand in value
  }
}

/** The host cannot start as it is configured. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError'
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

export function toFailure(error: unknown, fallback: ErrorCode): Failure {
  return { code: error instanceof HostError ? error.code : fallback, message: messageOf(error) }
}

/** The result of a call, or its failure as a `HostError`. */
export function unwrap(outcome: Outcome): unknown {
  if ('error' in outcome) throw new HostError(outcome.error.code, outcome.error.message)
  return outcome.result
}
