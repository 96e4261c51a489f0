import { z } from '#sdk'
import type { Connector } from './connector.ts'

const step = String.raw`(?:@?[^.[\]\s]+(?:\[\])?|\[\])`
const pathSyntax = new RegExp(`^${step}(?:\\.${step})*$`)
const requiredFields = ['source', 'summary', 'domain', 'type', 'origins', 'rate', 'endpoints', 'link'] as const
const forSearch = ['paging', 'probe'] as const
const forFetch = ['parseId', 'probe'] as const

const paths = z.array(z.string()).optional()
/** A connector in plain JavaScript has met no type checker, and the checks below would trip over these. */
const Nested = z.object({
  origins: z.array(z.string()),
  endpoints: z.record(z.string(), z.object({ url: z.string(), required: paths, expected: paths })),
  downloads: z.record(z.string(), z.object({ url: z.string() })).optional(),
})

/** The first thing wrong with a manifest. This runs at start-up for every connector, so it stays cheap. */
export function manifestProblem(connector: Connector): string | undefined {
  if (typeof connector.id !== 'string' || !/^[a-z][a-z0-9_-]*$/.test(connector.id))
    return 'its id must be lower case, such as "my-db".'
  const { search, fetch, operations = {} } = connector
  if (!search && !fetch && Object.keys(operations).length === 0) return 'it has no "search", "fetch" or "operations".'
  const absent = [...requiredFields, ...(search ? forSearch : []), ...(fetch ? forFetch : [])].find(
    (field) => !connector[field],
  )
  if (absent) return `it has no "${absent}".`
  const [issue] = Nested.safeParse(connector).error?.issues ?? []
  if (issue) return `"${issue.path.join('.')}" has the wrong type (${issue.message}).`

  const { origins, rate, paging, batchSize, endpoints, downloads = {}, probe } = connector
  const badOrigin = origins.find((origin) => !origin.startsWith('https://') || originOf(origin) !== origin)
  if (badOrigin !== undefined) return `the origin "${badOrigin}" must have the form "https://host".`
  if (!(typeof rate.perSecond === 'number' && rate.perSecond > 0)) return '"rate.perSecond" must be above 0.'
  if (fetch && !isCount(batchSize)) return '"batchSize" must be a whole number above 0.'
  if (paging && paging.by !== 'none' && !isCount(paging.size)) return '"paging.size" must be a whole number above 0.'
  if (probe && ((search && !probe.query) || !probe.id))
    return 'its probe needs a "query", and the "id" of a record that the query finds.'
  for (const [name, { summary, input, probe, run }] of Object.entries(operations)) {
    if (!/^[a-z][a-z0-9_]*$/.test(name) || name === 'search' || name === 'fetch')
      return `"${name}" cannot name an operation.`
    if (!summary || !input || !probe?.id || !run)
      return `the operation "${name}" needs "summary", "input", "probe" and "run".`
  }

  for (const [name, { url }] of [...Object.entries(endpoints), ...Object.entries(downloads)]) {
    if (!origins.includes(originOf(url))) return `the url of "${name}" is outside its "origins".`
  }
  for (const [name, { required, expected = [] }] of Object.entries(endpoints)) {
    if (!required?.length) return `the endpoint "${name}" needs a required path, such as "results[].id".`
    const badPath = [...required, ...expected].find((path) => !pathSyntax.test(path))
    if (badPath !== undefined) return `"${badPath}" is not a path. Write it as in "results[].gene.name".`
  }
  return undefined
}

function originOf(url: string): string {
  return URL.canParse(url) ? new URL(url).origin : ''
}

function isCount(value = 0): boolean {
  return Number.isInteger(value) && value > 0
}
