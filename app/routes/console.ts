import { readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { defineRoute, HostError, type RouteRequest } from '#sdk'
import { ownFolder } from '#sdk/version'

const script = 'text/javascript; charset=utf-8'
const assets = {
  'index.html': 'text/html; charset=utf-8',
  'main.js': script,
  'main.css': 'text/css; charset=utf-8',
  'math.css': 'text/css; charset=utf-8',
  'icon.svg': 'image/svg+xml',
  'licences.txt': 'text/plain; charset=utf-8',
  'charts/frame.html': 'text/html; charset=utf-8',
  'charts/frame.js': script,
  'charts/plotly.js': script,
  'charts/vega.js': script,
}

const strict = ["default-src 'none'", "script-src 'self'", "base-uri 'none'", "form-action 'none'"]

/** The frames that show outputs inherit this policy, and tables bring styles of their own. */
const pagePolicy = [
  ...strict,
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  'font-src data:',
  "connect-src 'self'",
  // This also decides where a link in a chart can take its frame.
  "frame-src 'self'",
  "frame-ancestors 'none'",
]

/** A chart's frame has an origin of its own, and so no token, and it can load nothing but its library. */
const chartPolicy = [
  ...strict,
  'sandbox allow-scripts',
  "style-src 'unsafe-inline'",
  'img-src data: blob:',
  "frame-ancestors 'self'",
]

const headers = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
  'Referrer-Policy': 'same-origin',
  'Cache-Control': 'no-cache',
}

// Found from the package's root, so that it is the same folder whether the sources or the build are running.
const folder = join(ownFolder, 'dist', 'console')

/** The page holds no data and no secret. All that it shows comes from the API, with a token. */
export const consoleRoutes = ['/', '/console/*'].map((path) =>
  defineRoute({ method: 'GET', path, isPublic: true, handle: serveAsset }),
)

async function serveAsset({ http }: RouteRequest): Promise<Response> {
  const wanted = http.req.path.replace(/^\/(console\/?)?/, '') || 'index.html'
  const [name, type] = Object.entries(assets).find(([each]) => each === wanted) ?? []
  if (!name || !type) throw new HostError('not_found', 'The console has no such file. Its page is at /.')
  const file = join(folder, name)
  const { size, mtimeMs } = await stat(file)
  const policy = name.startsWith('charts/') ? chartPolicy : pagePolicy
  const all = {
    ...headers,
    'Content-Type': type,
    'Content-Security-Policy': policy.join('; '),
    ETag: `"${size}-${mtimeMs}"`,
  }
  return http.req.header('if-none-match') === all.ETag
    ? http.body(null, 304, all)
    : http.body(await readFile(file), 200, all)
}
