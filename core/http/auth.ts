import type { MiddlewareHandler } from 'hono'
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
