import type { MiddlewareHandler } from 'hono'
import { clip } from '#lib/wording'
import { HostError } from '../../sdk/errors.ts'
import type { HttpEnv } from '../../sdk/route.ts'
import type { Tokens } from '../identity/tokens.ts'

export function authenticate(tokens: Tokens): MiddlewareHandler<HttpEnv> {
  return (context, next) => {
    const token = /^Bearer +(\S+)$/i.exec(context.req.header('authorization') ?? '')?.[1]
    const principal = token && tokens.identify(token)
    if (!principal) {
      context.header('WWW-Authenticate', 'Bearer')
      throw new HostError(
        'unauthorized',
        `${token ? 'That token is not valid.' : 'A token is needed.'} Send "Authorization: Bearer TOKEN", ` +
          'with a token from "labhost token" on the host.',
      )
    }
    context.set('principal', principal)
    context.set('isStillValid', () => tokens.identify(token) !== null)
    return next()
  }
}

/** Any port, since an SSH tunnel changes it. */
const loopback = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/

/** Keeps other web pages out, those that rebind their own name to this machine included. */
export function checkOrigin(publicOrigins: readonly string[]): MiddlewareHandler {
  const publicHosts = publicOrigins.map((origin) => new URL(origin).host)
  const refuse = (header: string, value: string): HostError =>
    new HostError(
      'denied',
      `The ${header} "${clip(value, 200)}" is not this host's. An operator can add its address to publicOrigins.`,
    )
  return (context, next) => {
    const host = context.req.header('host')?.toLowerCase() ?? ''
    const origin = context.req.header('origin')
    if (!loopback.test(host) && !publicHosts.includes(host)) throw refuse('Host', host)
    // A sandboxed frame has no origin. It can load a script with no token, as a page that sends no Origin can.
    const isFramesScript =
      origin === 'null' && context.req.method === 'GET' && context.req.header('sec-fetch-dest') === 'script'
    if (origin !== undefined && !isFramesScript && origin !== `http://${host}` && !publicOrigins.includes(origin))
      throw refuse('Origin', origin)
    return next()
  }
}
