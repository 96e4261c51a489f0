import { ConfigError, defineRoute, type Route, routes, z } from '#sdk'
import { hostIsStopping, type Workload } from '../../core/dispatch/workload.ts'
import type { Processes } from '../../core/sessions/processes.ts'
import type { Audit } from '../../core/store/audit-log.ts'
import type { Store } from '../../core/store/open.ts'
import type { ConnectionParts } from '../connection.ts'
import { approvalRoutes } from './approvals.ts'
import { auditRoute } from './audit.ts'
import { callRoutes } from './calls.ts'
import { consoleRoutes } from './console.ts'
import { identityRoutes } from './identity.ts'
import { type MeasuredParts, metricsRoute } from './metrics.ts'
import { Ok, ok } from './ok.ts'
import { openApiDocument } from './openapi.ts'
import { pluginsRoute } from './plugins.ts'
import { sessionRoutes } from './sessions.ts'
import { timelineRoute } from './timeline.ts'

type Parts = ConnectionParts & MeasuredParts & { audit: Audit; processes: Processes; store: Store }

/** The HTTP API: the host's own routes, then those that plugins contribute. */
export function routesOf(parts: Parts): Route[] {
  const { audit, events, lifecycle, processes, registry, sessions, settings, store, tokens, workload } = parts
  const all: Route[] = [
    healthRoute(workload, store),
    ...sessionRoutes(parts),
    ...callRoutes(parts),
    ...approvalRoutes,
    ...identityRoutes(tokens, processes),
    ...consoleRoutes,
    auditRoute(audit, sessions),
    pluginsRoute(registry, lifecycle, settings),
    timelineRoute(sessions, events),
    metricsRoute(parts),
    defineRoute({
      method: 'GET',
      path: '/openapi.json',
      operationId: 'openApi',
      summary: 'This document.',
      reply: z.record(z.string(), z.unknown()),
      handle: () => openApiDocument(all, parts.methods()),
    }),
    ...registry.contributionsTo(routes.id).flatMap((each) => (registry.isOn(each) ? (each.value as Route) : [])),
  ]
  const names = all.map(({ method, path }) => `${method} ${path}`)
  const repeated = names.find((name, index) => names.indexOf(name) < index)
  if (repeated) throw new ConfigError(`The route ${repeated} is declared twice.`)
  return all
}

function healthRoute(workload: Workload, store: Store): Route {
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
