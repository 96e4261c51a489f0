// What the canary asks of one connector, and what it makes of the answers.
import { HostError, messageOf } from '#sdk'
import type { CanaryResult, LostPath } from '../results.ts'
import { parseBody } from './body.ts'
import { traitsOf } from './failures.ts'
import { lookUp } from './fetch.ts'
import { isLost } from './paths.ts'
import type { Retrieval } from './retrieval.ts'
import { readFilters, search } from './search.ts'

/** Enough that a shift in ranking does not lose the known answer. */
export const probeHits = 25

type Diagnosis = Pick<CanaryResult, 'status' | 'message' | 'missing'>

export async function probe(retrieval: Retrieval): Promise<Diagnosis> {
  const problem = await askKnownAnswers(retrieval).then(
    (lostAnswer) => (lostAnswer ? { isOutage: false, message: lostAnswer } : undefined),
    (error) => ({ isOutage: isOutage(error), message: messageOf(error) }),
  )
  const missing = missingPaths(retrieval)
  const diagnosis = (status: Diagnosis['status'], message: string): Diagnosis => ({ status, message, missing })

  if (missing.required.length > 0) return diagnosis('drift', `Lost required ${list(missing.required)}.`)
  if (problem) return diagnosis(problem.isOutage ? 'unreachable' : 'drift', problem.message)
  if (missing.expected.length > 0) return diagnosis('degraded', `Lost expected ${list(missing.expected)}.`)
  return diagnosis('ok', `Found ${retrieval.connector.probe.id}.`)
}

/** Says which known answer is lost, if one is. */
async function askKnownAnswers(retrieval: Retrieval): Promise<string | undefined> {
  const { connector } = retrieval
  const { query, filters, id, retiredId } = connector.probe
  const { results } = await search(retrieval, { query, filters: readFilters(connector, filters), limit: probeHits })
  if (!results.some((record) => record.id === id)) return `The search for "${query}" no longer finds ${id}.`
  if (!(await lookUp(retrieval, 'fetch', [id])).has(id)) return `Fetching ${id} no longer finds it.`
  // With no obsolete id to ask for, a current one still shows the shape of the answer.
  const retired = await lookUp(retrieval, 'fetchRetired', [retiredId ?? id])
  return retiredId && !retired.has(retiredId) ? `${retiredId} is no longer known as obsolete.` : undefined
}

function isOutage(error: unknown): boolean {
  const outages = ['upstream_error', 'rate_limited', 'timeout', 'denied', 'unavailable']
  return error instanceof HostError && outages.includes(error.code) && !traitsOf(error).isRejection
}

/** An expected path counts as there if any row of any answer from its endpoint has it. */
function missingPaths({ connector, exchanges }: Retrieval): Diagnosis['missing'] {
  const missing: Diagnosis['missing'] = { required: [], expected: [] }
  for (const [endpoint, { required, expected = [] }] of Object.entries(connector.endpoints)) {
    const answers = exchanges.filter((exchange) => exchange.endpoint === endpoint && !exchange.isNone)
    const bodies = answers.map(({ bytes }) => parseBody(bytes).doc)
    const lost = (path: string): boolean => bodies.some((body) => isLost(body, path))
    const absent = (path: string): boolean => lost(path) && !bodies.some((body) => body.has(path))
    missing.required.push(...required.filter(lost).map((path) => ({ endpoint, path })))
    missing.expected.push(...expected.filter(absent).map((path) => ({ endpoint, path })))
  }
  return missing
}

function list(paths: LostPath[]): string {
  return paths.map(({ endpoint, path }) => `${path} (in "${endpoint}")`).join(', ')
}
