import { Countdown } from '#lib/countdown'
import { redacted } from '#lib/masking'
import { retry } from '#lib/retry'
import { clip } from '#lib/wording'
import { type Call, type EgressRequest, HostError, messageOf } from '#sdk'
import type { Connector, Reply } from './connector.ts'
import { failure, traitsOf } from './failures.ts'
import { encode, type Outgoing } from './outgoing.ts'
import { maxWaitMs, type RateLimiter } from './rate-limiter.ts'

export const endpointHeader = 'x-labhost-endpoint'

const maxRedirects = 5
const maxMessageChars = 700
const noticedPauseMs = 5000

export interface Incoming extends Omit<Reply, 'body' | 'text'> {
  chunks: AsyncIterable<Uint8Array>
}

/** Sends a request, and lets `read` take in the answer. If `read` throws a transient failure, it is sent again. */
export type Transport = <Result>(request: Outgoing, read: (incoming: Incoming) => Promise<Result>) => Promise<Result>

/** How one call reaches one connector's upstream. */
export interface Route {
  connector: Connector
  call: Call
  limiter: RateLimiter
  perSecond: number
  key: string | undefined
  contact: string | undefined
  mirror: string | undefined
  retries: number
  retryDelaySeconds: number
  /** For a whole request or, if `streams`, for each silence in it. */
  timeoutSeconds: number
  streams?: boolean
}

export function httpTransport(route: Route): Transport {
  const { call, limiter, retries, retryDelaySeconds } = route
  return (request, read) =>
    retry(
      () => followRedirects(route, request, read),
      call.signal,
      (error, tries) => {
        const { isTransient, pauseMs = 0 } = traitsOf(error)
        if (pauseMs > 0) limiter.pause(request.url.host, pauseMs)
        if (!isTransient || tries > retries || pauseMs > maxWaitMs) throw fitToShow(error, route.key)
        if (pauseMs >= noticedPauseMs) {
          const seconds = Math.ceil(pauseMs / 1000)
          call.notice(
            'science_wait',
            `${route.connector.source} asked for a pause of ${seconds} s before the next try.`,
          )
        }
        return retryDelaySeconds * 1000 * 2 ** (tries - 1)
      },
    )
}

/** Redirects are followed here, so that each hop stays within the manifest, the rate limit and the mirror. */
async function followRedirects<Result>(
  route: Route,
  first: Outgoing,
  read: (incoming: Incoming) => Promise<Result>,
): Promise<Result> {
  const { source, origins } = route.connector
  let request = first
  for (let hop = 0; hop <= maxRedirects; hop++) {
    if (!origins.includes(request.url.origin)) {
      throw new HostError('upstream_error', `${source} redirected to ${request.url.origin}, outside its manifest.`)
    }
    await route.limiter.takeTurn(request.url.host, route.perSecond, route.call.signal)
    const deadline = new Deadline(route.timeoutSeconds)
    try {
      const incoming = await open(route, request, deadline)
      const location = [301, 302, 303, 307, 308].includes(incoming.status) && incoming.headers.get('location')
      if (!location || !URL.canParse(location, request.url.href)) return await read(incoming)
      const body = incoming.status === 303 ? undefined : request.body
      request = { ...request, url: new URL(location, request.url), body }
    } finally {
      deadline.end()
    }
  }
  throw new HostError('upstream_error', `${source} redirected more than ${maxRedirects} times.`)
}

async function open(route: Route, request: Outgoing, deadline: Deadline): Promise<Incoming> {
  const { connector, call, timeoutSeconds } = route
  const explain = (error: unknown): unknown => {
    if (deadline.signal.aborted) {
      const message = `${connector.source} did not answer within ${timeoutSeconds} s. Try again later.`
      return failure('timeout', message, { isSlow: true })
    }
    if (error instanceof HostError && error.code === 'denied') return error
    const cause = messageOf((error as Error).cause ?? error)
    return failure('upstream_error', `Cannot reach ${connector.source}: ${cause}`, { isTransient: true })
  }

  const { url, headers } = addressed(route, request)
  const options: EgressRequest = {
    method: request.body === undefined ? 'GET' : 'POST',
    // Hashes are of the bytes as sent, and the client would hide compressed ones.
    headers: { 'accept-encoding': 'identity', ...headers },
    body: request.body,
    redirect: 'manual',
    signal: deadline.signal,
    onWait: () => deadline.pause(),
  }
  const response = await call.egress.fetch(url, options).catch((error) => Promise.reject(explain(error)))

  async function* chunks(): AsyncIterable<Uint8Array> {
    try {
      for await (const chunk of response.body ?? []) {
        if (route.streams) deadline.extend()
        yield chunk
      }
    } catch (error) {
      throw explain(error)
    }
  }
  return { status: response.status, headers: response.headers, chunks: chunks() }
}

/** Adds what provenance must not show: the key, the operator's address and the mirror. */
function addressed({ connector, key, contact, mirror }: Route, request: Outgoing): Pick<Outgoing, 'url' | 'headers'> {
  const headers = { ...request.headers }
  const parameters: Record<string, string> = {}
  if (key && connector.key) {
    if ('header' in connector.key) headers[connector.key.header] = key
    else parameters[connector.key.parameter] = key
  }
  // So that a mirror need not tell endpoints apart by their bodies.
  if (mirror) headers[endpointHeader] = `${connector.id}/${request.name}`
  if (contact && connector.contactParameter) parameters[connector.contactParameter] = contact

  const { href, host, pathname, search } = request.url
  const url = new URL(mirror ? `${mirror.replace(/\/+$/, '')}/${host}${pathname}` : href)
  url.search = [search.slice(1), encode(parameters)].filter(Boolean).join('&')
  return { url, headers }
}

/** Upstreams quote requests back, keys included, and at any length. The key goes first, or the cut could halve it. */
function fitToShow(error: unknown, key: string | undefined): HostError {
  // Anything else is a fault on our side, such as a full disk, and must not be taken for drift.
  const code = error instanceof HostError ? error.code : 'unavailable'
  const spellings = key ? [key, encodeURIComponent(key), encode({ '': key }).slice(1)] : []
  const message = spellings.reduce((text, secret) => text.replaceAll(secret, redacted), messageOf(error))
  return failure(code, clip(message, maxMessageChars), traitsOf(error))
}

class Deadline {
  readonly #controller = new AbortController()
  readonly #start: () => Countdown
  #countdown: Countdown
  readonly signal = this.#controller.signal

  constructor(seconds: number) {
    this.#start = () => new Countdown(seconds, () => this.#controller.abort())
    this.#countdown = this.#start()
  }

  /** For as long as a person is asked about the host. */
  pause(): () => void {
    return this.#countdown.pause()
  }

  extend(): void {
    this.#countdown.cancel()
    this.#countdown = this.#start()
  }

  /** Also lets go of a body that was not read to its end. */
  end(): void {
    this.#countdown.cancel()
    this.#controller.abort()
  }
}
