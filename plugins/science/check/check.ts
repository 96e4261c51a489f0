// The offline check: does a connector's manifest tell the truth about its code?
import { Readable } from 'node:stream'
import { HostError } from '#sdk'
import { parseBody } from '../kit/body.ts'
import type { Connector, Row } from '../kit/connector.ts'
import { exampleId, readIds } from '../kit/ids.ts'
import { operationOf, readInput } from '../kit/operation.ts'
import { type Probed, probeAll, probeHits } from '../kit/probe.ts'
import { Retrieval } from '../kit/retrieval.ts'
import { readFilters, search } from '../kit/search.ts'
import type { ScienceRecord } from '../results.ts'
import { withoutPath } from './deletion.ts'
import { fixtureFile, readFixture } from './fixtures.ts'

export interface ConnectorCheck {
  connector: string
  /** What was checked, as a claim. */
  claim: string
  /** Why the claim is false, or null if it holds. */
  problem: string | null
  /** What a probe's fixtures were read as. */
  records?: ScienceRecord[]
}

type Bodies = Record<string, string>
type Finding = Omit<ConnectorCheck, 'connector'>

export async function checkConnector(connector: Connector, folder: string): Promise<ConnectorCheck[]> {
  const findings: ConnectorCheck[] = []
  for await (const finding of examine(connector, folder)) findings.push({ connector: connector.id, ...finding })
  return findings
}

async function* examine(connector: Connector, folder: string): AsyncIterable<Finding> {
  const endpoints = Object.entries(connector.endpoints)
  const bodies = Object.fromEntries(endpoints.map(([name]) => [name, readFixture(folder, connector, name) ?? '']))
  const unusable = endpoints.filter(
    ([name, { format = 'json' }]) => !bodies[name] || bodyOf(bodies, name).format !== format,
  )
  const files = unusable.map(([name]) => fixtureFile(folder, connector, name))
  yield finding('each endpoint has a fixture', files.length > 0 && `Missing or malformed: ${files.join(', ')}.`)
  if (files.length > 0) return

  if (connector.fetch) yield finding('its own ids can be fetched', idProblem(connector))
  const probed = await probeAll(connector, () => offline(connector, bodies))
  for (const each of probed) yield* findingsOn(each, each === probed[0])
  if (probed.some(({ status }) => status !== 'ok' && status !== 'degraded')) return
  const asked = new Set(probed.flatMap(({ retrieval }) => retrieval.exchanges.map(({ endpoint }) => endpoint)))
  const unasked = endpoints.flatMap(([name]) => (asked.has(name) ? [] : name))
  yield finding('the probe reaches every endpoint', unasked.length > 0 && `It never asks ${unasked.join(', ')}.`)

  // A manifest's paths are its parser, so only those that code declares can be untrue.
  if (endpoints.every(([, { required }]) => required.length === 0)) return
  const intact = await operationsWithRecords(connector, bodies)
  for (const [name, { format = 'json', required, expected = [] }] of endpoints) {
    for (const path of [...required, ...expected]) {
      const isRequired = required.includes(path)
      const claim = `${name}: ${path} is ${isRequired ? 'required' : 'expected'}`
      if (!bodyOf(bodies, name).doc.has(path)) {
        yield finding(claim, `It is not in ${fixtureFile(folder, connector, name)}.`)
        continue
      }
      const damaged = { ...bodies, [name]: withoutPath(bodies[name] ?? '', format === 'xml' ? format : 'json', path) }
      const left = await operationsWithRecords(connector, damaged)
      const stopped = intact.filter((operation) => !left.includes(operation))
      yield isRequired
        ? finding(claim, stopped.length === 0 && 'Records still come without it. List it as expected.')
        : finding(claim, stopped.length > 0 && `Without it, ${stopped[0]} gives no records. List it as required.`)
    }
  }
}

function* findingsOn({ name, status, message, records, fields }: Probed, isFirst: boolean): Iterable<Finding> {
  const probe = isFirst ? 'the probe' : `the probe of ${name}`
  yield { ...finding(`${probe} finds its known answers and every path`, status !== 'ok' && message), records }
  const empty = fields.flatMap(({ endpoint, path, need, isFilled }) =>
    isFilled || need !== 'optional' ? [] : `${path} (in "${endpoint}")`,
  )
  if (fields.some(({ need }) => need === 'optional'))
    yield finding(`${probe} fills every optional field`, empty.length > 0 && `No fixture has ${empty.join(', ')}.`)
}

function finding(claim: string, problem: string | false): Finding {
  return { claim, problem: problem || null }
}

function bodyOf(bodies: Bodies, endpoint: string): ReturnType<typeof parseBody> {
  return parseBody(Buffer.from(bodies[endpoint] ?? ''))
}

function idProblem(connector: Connector): string | false {
  const id = exampleId(connector)
  try {
    const read = readIds(connector, [id])[0]?.id
    return read !== id && `parseId turns "${id}" into "${read}".`
  } catch {
    return `parseId does not accept "${id}".`
  }
}

function offline(connector: Connector, bodies: Bodies): Retrieval {
  return new Retrieval(connector, ({ name }, read) =>
    read({ status: 200, headers: new Headers(), chunks: Readable.from([Buffer.from(bodies[name] ?? '')]) }),
  )
}

/** The kit's own guard is off here. With it on, every path listed as required would prove to be. */
async function operationsWithRecords(declared: Connector, bodies: Bodies): Promise<string[]> {
  const unguarded = Object.entries(declared.endpoints).map(([name, endpoint]) => [name, { ...endpoint, required: [] }])
  const connector: Connector = { ...declared, endpoints: Object.fromEntries(unguarded) }
  const { query, filters, id = '', retiredId = id } = connector.probe ?? {}
  const retrieval = offline(connector, bodies)
  const { tools } = retrieval
  const own = Object.keys(connector.operations ?? {}).map((name) => [
    name,
    async () => {
      const { run, probe } = operationOf(connector, name)
      const page = await run({
        input: readInput(connector, name, probe.input),
        size: probeHits,
        offset: 0,
        token: undefined,
        ...tools,
      })
      return 'rows' in page ? page.rows : page.ids.map((id) => ({ id, attributes: {} }))
    },
  ])
  const operations: Record<string, () => Promise<Pick<Row, 'id' | 'attributes'>[]>> = {
    search: async () =>
      query
        ? (await search(retrieval, { query, filters: readFilters(connector, filters), limit: probeHits })).results
        : [],
    fetch: async () => (await connector.fetch?.({ ids: [id], ...tools })) ?? [],
    fetchRetired: async () => (await connector.fetchRetired?.({ ids: [retiredId], ...tools })) ?? [],
    ...Object.fromEntries(own),
  }

  const working: string[] = []
  for (const [name, operation] of Object.entries(operations)) {
    const rows = await retrieval
      .run(operation)
      .catch((error) => (error instanceof HostError ? [] : Promise.reject(error)))
    if (rows.some((row) => row.id && !row.attributes?.details_missing)) working.push(name)
  }
  return working
}
