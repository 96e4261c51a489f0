// What the canary asks of one connector, and what it makes of the answers.
import { clip } from '#lib/wording'
import { HostError, messageOf } from '#sdk'
import type { CanaryResult, LostPath, ScienceRecord } from '../results.ts'
import { parseBody } from './body.ts'
import type { Connector, Need } from './connector.ts'
import { traitsOf } from './failures.ts'
import { fetchRecords, lookUp } from './fetch.ts'
import { exampleId } from './ids.ts'
import { operationOf, readInput, runOperation } from './operation.ts'
import { isLost } from './paths.ts'
import type { Retrieval } from './retrieval.ts'
import { readFilters, search } from './search.ts'
import { operationNames } from './wording.ts'

/** Enough that a shift in ranking does not lose the known answer. */
export const probeHits = 25

type Diagnosis = Pick<CanaryResult, 'status' | 'message' | 'missing'>
type Field = LostPath & { need: Need; isFilled: boolean }

export interface Probed extends Diagnosis {
  /** An operation. A search and a fetch share their endpoints, so they are one probe. */
  name: string
  retrieval: Retrieval
  records: ScienceRecord[]
  /** Those that a manifest maps. */
  fields: Field[]
}

interface Answer {
  id: string
  records: ScienceRecord[]
  /** Which known answer is lost, if one is. */
  loss?: string
}

/** One after the other, so that together they keep to the upstream's rate. */
export async function probeAll(connector: Connector, newRetrieval: () => Retrieval): Promise<Probed[]> {
  const own = Object.keys(connector.operations ?? {})
  const usual = operationNames(connector).filter((name) => !own.includes(name))
  const probed = usual.length > 0 ? [await probe(newRetrieval(), usual.join(', '), askKnownAnswers)] : []
  for (const name of own) probed.push(await probe(newRetrieval(), name, (retrieval) => askOperation(retrieval, name)))
  return probed
}

async function probe(
  retrieval: Retrieval,
  name: string,
  ask: (retrieval: Retrieval) => Promise<Answer>,
): Promise<Probed> {
  const seen = new Map<string, Field>()
  retrieval.tools.onField = (endpoint, path, need, isFilled) => {
    if (!seen.get(`${endpoint} ${path}`)?.isFilled) seen.set(`${endpoint} ${path}`, { endpoint, path, need, isFilled })
  }
  const { id, records, loss, isDown } = await ask(retrieval).then(
    (answer) => ({ ...answer, isDown: false }),
    (error) => ({ id: '', records: [], loss: messageOf(error), isDown: isOutage(error) }),
  )
  const fields = [...seen.values()]
  const missing = missingPaths(retrieval)
  for (const { need, isFilled, ...lost } of fields) if (!isFilled && need !== 'optional') missing[need].push(lost)
  const diagnosis = (status: Diagnosis['status'], message: string): Probed => ({
    name,
    status,
    message,
    missing,
    retrieval,
    records,
    fields,
  })

  if (missing.required.length > 0) return diagnosis('drift', `Lost required ${list(missing.required)}.`)
  if (loss) return diagnosis(isDown ? 'unreachable' : 'drift', loss)
  if (missing.expected.length > 0) return diagnosis('degraded', `Lost expected ${list(missing.expected)}.`)
  return diagnosis('ok', `Found ${id}.`)
}

async function askKnownAnswers(retrieval: Retrieval): Promise<Answer> {
  const { connector } = retrieval
  const { query, filters, id = '', retiredId } = connector.probe ?? {}
  const found = query
    ? await search(retrieval, { query, filters: readFilters(connector, filters), limit: probeHits })
    : undefined
  const answer = { id, records: found?.results ?? [] }
  if (found && !found.results.some((record) => id === '*' || record.id === id))
    return { ...answer, loss: `The search for "${query}" no longer finds ${id}.` }
  if (!connector.fetch) return answer
  const wanted = exampleId(connector)
  const { results } = await fetchRecords(retrieval, [{ given: wanted, id: wanted }], 'current')
  if (results.length === 0) return { ...answer, loss: `Fetching ${wanted} no longer finds it.` }
  // With no obsolete id to ask for, a current one still shows the shape of the answer.
  const retired = await lookUp(retrieval, 'fetchRetired', [retiredId ?? wanted])
  const loss = retiredId && !retired.has(retiredId) ? `${retiredId} is no longer known as obsolete.` : undefined
  return { id, records: [...answer.records, ...results], loss }
}

async function askOperation(retrieval: Retrieval, name: string): Promise<Answer> {
  const { connector } = retrieval
  const { input, id } = operationOf(connector, name).probe
  const { results } = await runOperation(retrieval, { name, input: readInput(connector, name, input) })
  const isFound = id === '*' ? results.length > 0 : results.some((record) => record.id === id)
  const wanted = id === '*' ? 'a record' : id
  return {
    id: wanted,
    records: results,
    loss: isFound ? undefined : `${clip(JSON.stringify(input), 200)} no longer gives ${wanted}.`,
  }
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
