import { Hono } from 'hono'
import { clip } from '#lib/wording'
import { toFailure } from '../../sdk/errors.ts'
import { hostIsStopping } from '../dispatch/workload.ts'
import type { Engine } from '../engine.ts'
import { type Authenticated, authenticate } from './auth.ts'
import { identityRoutes, signInRoute } from './identity.ts'
import { checkOrigin } from './origin.ts'
import { oversightRoutes } from './oversight.ts'
import { limitBody, respondWith } from './request.ts'
import { sessionRoutes } from './sessions.ts'
import { lazily, type Surface } from './surface.ts'
import { view } from './views.ts'

export function createApp(engine: Engine, surfaces: readonly Surface[]): Hono<Authenticated> {
  const [open, guarded] = [new Hono<Authenticated>(), new Hono<Authenticated>()]
  for (const surface of surfaces)
    (surface.isPublic ? open : guarded).on(surface.method ?? 'ALL', surface.path, lazily(surface, engine))

  return new Hono<Authenticated>()
    .use((_, next) => {
      if (engine.stopping.aborted) throw hostIsStopping()
      return next()
    })
    .use(checkOrigin(engine.settings.publicOrigins))
    .get('/healthz', (c) => {
      if (engine.workload.isDraining) throw hostIsStopping()
      const trouble = engine.store.trouble()
      if (trouble) throw trouble
      return c.json({ ok: true })
    })
    .route('/v1', signInRoute(engine))
    .route('/', open)
    .use(authenticate(engine.tokens), limitBody(engine.settings.limits.requestBytes))
    .get('/v1/methods', (c) => c.json({ methods: engine.methods() }))
    .route('/v1/sessions', sessionRoutes(engine))
    .route('/v1', oversightRoutes(engine))
    .route('/v1', identityRoutes(engine))
    .post('/v1/views/:method', view(engine))
    .route('/', guarded)
    .notFound((c) =>
      respondWith(c, {
        code: 'not_found',
        message: `There is no route ${c.req.method} ${clip(c.req.path, 200)}. See /openapi.json.`,
      }),
    )
    .onError((error, c) => {
      const failure = toFailure(engine.store.room.explain(error), 'internal')
      if (failure.code === 'internal')
        engine.log(`Internal error in ${c.req.method} ${c.req.path}: ${error.stack}`, { level: 'error' })
      return respondWith(c, failure)
    })
}
