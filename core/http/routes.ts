import { z } from 'zod'
import { ConfigError } from '../../sdk/errors.ts'
import { routes as contributed, defineRoute, type Route } from '../../sdk/route.ts'
import type { ConnectionParts } from '../connection.ts'
import { hostIsStopping, type Workload } from '../dispatch/workload.ts'
import type { Registry } from '../plugins/registry.ts'
import type { Processes } from '../sessions/processes.ts'
import type { Store } from '../store/open.ts'
import { approvalRoutes } from './approvals.ts'
import { callRoutes } from './calls.ts'
import { identityRoutes } from './identity.ts'
import { openApiDocument } from './openapi.ts'
import { Ok, ok } from './request.ts'
import { sessionRoutes } from './sessions.ts'

export interface RouteParts extends ConnectionParts {
  readonly registry: Registry
  readonly processes: Processes
  readonly store: Store
  readonly workload: Workload
}

/** The core's routes, then those that the app adds, then the plugins'. */
export function allRoutes(parts: RouteParts, added: Route[]): Route[] {
  const { registry, store, workload } = parts
  const all: Route[] = [
    defineRoute({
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
    }),
    defineRoute({
      method: 'GET',
      path: '/openapi.json',
      operationId: 'openApi',
      summary: 'This document.',
      reply: z.looseObject({}),
      handle: () => openApiDocument(all, parts.methods()),
    }),
    ...sessionRoutes(parts),
    ...callRoutes(parts),
    ...approvalRoutes,
    ...identityRoutes(parts),
    ...added,
    ...registry.contributionsTo(contributed.id).flatMap((each) => (registry.isOn(each) ? (each.value as Route) : [])),
  ]
  const names = all.map(({ method, path }) => `${method} ${path}`)
  const repeated = names.find((name, index) => names.indexOf(name) < index)
  if (repeated) throw new ConfigError(`The route ${repeated} is declared twice.`)
  return all
}
