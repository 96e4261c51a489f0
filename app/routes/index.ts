import type { Route } from '#sdk'
import type { Events } from '../../core/sessions/events.ts'
import type { Audit } from '../../core/store/audit-log.ts'
import { auditRoute } from './audit.ts'
import { consoleRoutes } from './console.ts'
import { type MeasuredParts, metricsRoute } from './metrics/metrics.ts'
import { pluginsRoute } from './plugins.ts'
import { timelineRoute } from './timeline.ts'

/** The routes that only look at the host, for operators and the console. The core has no need of them. */
export function appRoutes(parts: MeasuredParts & { audit: Audit; events: Events }): Route[] {
  const { audit, events, lifecycle, registry, sessions, settings } = parts
  return [
    ...consoleRoutes,
    auditRoute(audit, sessions),
    pluginsRoute(registry, lifecycle, settings),
    timelineRoute(sessions, events),
    metricsRoute(parts),
  ]
}
