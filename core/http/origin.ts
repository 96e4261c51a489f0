import type { MiddlewareHandler } from 'hono'
import { clip } from '#lib/wording'
import { HostError } from '../../sdk/errors.ts'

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
    if (origin !== undefined && origin !== `http://${host}` && !publicOrigins.includes(origin))
      throw refuse('Origin', origin)
    return next()
  }
}
