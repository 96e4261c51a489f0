import type { Engine } from '../core/engine.ts'
import type { Serve, Surface } from '../core/http/surface.ts'
import type { Route } from './openapi/route.ts'

interface Described extends Surface {
  /** What it adds to the OpenAPI document. */
  describe?(): Promise<Route[]>
}

const mcp: Surface = {
  path: '/mcp',
  load: async (engine) => (await import('./mcp/http.ts')).serveOverHttp(engine),
}

const metrics: Described = {
  path: '/metrics',
  load: async (engine) => (await import('./metrics/metrics.ts')).serveMetrics(engine),
  describe: async () => [
    {
      verb: 'get',
      path: '/metrics',
      operationId: 'metrics',
      summary: 'Counts of calls and the use of resources, for Prometheus.',
      reply: { type: 'string' },
      mediaType: 'text/plain',
    },
  ],
}

const openApi: Surface = {
  path: '/openapi.json',
  method: 'GET',
  async load(engine) {
    const { openApiDocument } = await import('./openapi/document.ts')
    const routes = await Promise.all(surfaces.map(({ describe }) => describe?.() ?? []))
    return (c) => c.json(openApiDocument(routes.flat(), engine.methods()))
  },
}

function consolePage(path: string): Surface {
  return { path, method: 'GET', isPublic: true, load: async () => (await import('./console/page.ts')).servePage }
}

/** A route of the API that the core has no need of. */
function get(path: string, load: () => Promise<{ route: Route; serve(engine: Engine): Serve }>): Described {
  return {
    path,
    method: 'GET',
    load: async (engine) => (await load()).serve(engine),
    describe: async () => [(await load()).route],
  }
}

/** What `serve` offers beside the core's routes. */
export const surfaces: readonly Described[] = [
  openApi,
  metrics,
  mcp,
  consolePage('/'),
  consolePage('/console/*'),
  get('/v1/audit', () => import('./oversight/audit.ts')),
  get('/v1/plugins', () => import('./oversight/plugins.ts')),
  get('/v1/sessions/:id/timeline', () => import('./oversight/timeline.ts')),
]
