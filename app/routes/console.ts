import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { defineRoute, HostError, type RouteRequest } from '#sdk'
import { ownFolder } from '#sdk/version'

const assets = {
  'index.html': 'text/html; charset=utf-8',
  'main.js': 'text/javascript; charset=utf-8',
  'main.css': 'text/css; charset=utf-8',
  'icon.svg': 'image/svg+xml',
  'licences.txt': 'text/plain; charset=utf-8',
}

/** The frames that show outputs inherit this policy, and tables bring styles of their own. */
const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
]

const headers = {
  'Content-Security-Policy': policy.join('; '),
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
  return http.body(await readFile(join(folder, name), 'utf8'), 200, { ...headers, 'Content-Type': type })
}
