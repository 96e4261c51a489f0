import { ConfigError, defineRoute, type Route, routes, z } from '#sdk'
import { hostIsStopping } from '../../core/dispatch/workload.ts'
import type { Engine } from '../../core/engine.ts'
import { addRuleRoute, approvalRoutes } from './approvals.ts'
import { auditRoute } from './audit.ts'
import { callRoutes } from './calls.ts'
import { consoleRoutes } from './console.ts'
import { exportRoute } from './export.ts'
import { identityRoutes } from './identity.ts'
import { metricsRoute } from './metrics.ts'
import { Ok, ok } from './ok.ts'
import { openApiDocument } from './openapi.ts'
import { pluginsRoute } from './plugins.ts'
import { sessionRoutes } from './sessions.ts'
import { timelineRoute } from './timeline.ts'

/** The HTTP API: the host's own routes, then those that plugins contribute. */
export function routesOf(engine: Engine): Route[] {
  const { events, registry, sessions } = engine
  const all: Route[] = [
    healthRoute(engine),
    ...sessionRoutes(engine),
    ...callRoutes(engine),
    exportRoute(engine),
    ...approvalRoutes,
    addRuleRoute(engine),
    ...identityRoutes(engine),
    ...consoleRoutes,
    auditRoute(engine),
    pluginsRoute(engine),
    timelineRoute(sessions, events),
    metricsRoute(engine),
    defineRoute({
      method: 'GET',
      path: '/openapi.json',
      operationId: 'openApi',
      summary: 'This document.',
      reply: z.record(z.string(), z.unknown()),
      handle: () => openApiDocument(all, engine.methods()),
    }),
    ...registry.contributionsTo(routes.id).flatMap((each) => (registry.isOn(each) ? (each.value as Route) : [])),
  ]
  const names = all.map(({ method, path }) => `${method} ${path}`)
  const repeated = names.find((name, index) => names.indexOf(name) < index)
  if (repeated) throw new ConfigError(`The route ${repeated} is declared twice.`)
  return all
}

function healthRoute({ workload, store }: Pick<Engine, 'workload' | 'store'>): Route {
  return defineRoute({
    method: 'GET',
    path: '/healthz',
    operationId: 'health',
    summary: 'Whether the host is up.',
    isPublic: true,
    reply: Ok,
    handle() {
      const trouble = workload.isDraining ? hostIsStopping() : store.trouble()
      if (trouble) throw trouble
      return ok
    },
  })
}
