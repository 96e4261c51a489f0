import { type Handler, Hono } from 'hono'
import { stringifyJson } from '#lib/json'
import { clip } from '#lib/wording'
import { ConfigError, toFailure } from '../../sdk/errors.ts'
import type { HttpEnv, Route, RouteHandler, RouteHost } from '../../sdk/route.ts'
import type { Settings } from '../../sdk/settings.ts'
import { hostIsStopping } from '../dispatch/workload.ts'
import type { Tokens } from '../identity/tokens.ts'
import type { Log } from '../log.ts'
import type { Lifecycle } from '../plugins/lifecycle.ts'
import type { Registry } from '../plugins/registry.ts'
import type { Store } from '../store/open.ts'
import { authenticate, checkOrigin } from './guards.ts'
import { limitBody, readInput, respondWith } from './request.ts'

export interface AppParts {
  readonly tokens: Tokens
  readonly store: Store
  readonly registry: Registry
  readonly settings: Settings
  readonly lifecycle: Lifecycle
  readonly log: Log
}

/** Anyone can post to a public route, so little is read. */
const maxPublicBytes = 4096

export function createApp(parts: AppParts, routes: Route[], host: RouteHost): Hono<HttpEnv> {
  const { settings, tokens, store, log } = parts
  const app = new Hono<HttpEnv>()
  app.use((_, next) => {
    if (host.stopping.aborted) throw hostIsStopping()
    return next()
  }, checkOrigin(settings.publicOrigins))
  for (const route of routes.filter(({ isPublic }) => isPublic))
    app.on(route.method, route.path, limitBody(maxPublicBytes), serve(route, parts, host))
  app.use(authenticate(tokens), limitBody(settings.limits.requestBytes))
  for (const route of routes.filter(({ isPublic }) => !isPublic))
    app.on(route.method, route.path, serve(route, parts, host))

  return app
    .notFound((c) =>
      respondWith(c, {
        code: 'not_found',
        message: `There is no route ${c.req.method} ${clip(c.req.path, 200)}. See /openapi.json.`,
      }),
    )
    .onError((error, c) => {
      const failure = toFailure(store.room.explain(error), 'internal')
      if (failure.code === 'internal')
        log(`Internal error in ${c.req.method} ${c.req.path}: ${error.stack}`, { level: 'error' })
      return respondWith(c, failure)
    })
}

function serve(route: Route, parts: AppParts, host: RouteHost): Handler<HttpEnv> {
  const handle = handlerOf(route, parts)
  return async (http) => {
    const input = await readInput(http, route, parts.settings.limits.inputDepth)
    const reply = await handle({ ...input, principal: http.get('principal'), params: http.req.param(), host, http })
    if (reply instanceof Response) return reply
    return http.body(stringifyJson(reply), 200, { 'Content-Type': 'application/json' })
  }
}

function handlerOf({ handle, path }: Route, { registry, lifecycle }: AppParts): RouteHandler {
  if (typeof handle === 'function') return handle as RouteHandler
  const provider = registry.services.get(handle.id)
  if (!provider) throw new ConfigError(`The route ${path} needs the service "${handle.id}", which no plugin provides.`)
  return (request) => lifecycle.use(provider, (service) => (service as RouteHandler)(request))
}
