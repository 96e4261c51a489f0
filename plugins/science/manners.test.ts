import { hash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import science from 'labhost/plugins/science'
import { createMirroredHost, fixtureReplies } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'

const fixtures = fixtureReplies(science, new URL('./fixtures', import.meta.url))

async function hostWith(answer, options = {}, config = {}) {
  const host = await createMirroredHost(answer, { flags: ['stage10'], options: { science: options }, ...config })
  onTestFinished(() => host.close())
  return { ...host, search: (database, more = {}) => host.call('science.search', { database, query: 'q', ...more }) }
}

function inTurn(...replies) {
  return (request) => replies.shift() ?? fixtures(request)
}

test("twenty searches of PubMed and ClinVar, from two hosts, stay within NCBI's one limit", async () => {
  const arrivals = []
  const answer = () => {
    arrivals.push(Date.now())
    return { body: '{"esearchresult": {"count": "0", "idlist": []}}' }
  }
  const options = { requestsPerSecond: {}, keys: { ncbi: 'a-key' } }
  const first = await hostWith(answer, options)
  const second = await hostWith(answer, options, { dataDir: first.settings.dataDir })
  const began = Date.now()
  await Promise.all(Array.from({ length: 20 }, (_, n) => [first, second][n % 2].search(n < 10 ? 'pubmed' : 'clinvar')))
  // A busy machine can only make a request later, so this holds however the test is scheduled.
  expect(arrivals).toHaveLength(20)
  expect(arrivals.filter((time, earlier) => time - began < earlier * 100)).toEqual([])
})

test('a passing failure is retried a bounded number of times, and a refusal is not', async () => {
  const host = await hostWith(inTurn({ status: 502 }, { status: 429 }))
  expect((await host.search('uniprot')).provenance.responses).toHaveLength(1)
  for (const [status, requests] of [
    [500, 3],
    [400, 1],
  ]) {
    host.answerWith(() => ({ status }))
    await expect(host.search('uniprot')).rejects.toMatchObject({ code: 'upstream_error' })
    expect(host.mirror.requests).toHaveLength(requests)
  }
})

test('Retry-After is honoured, and a long one stops every connector of that upstream', async () => {
  const host = await hostWith(inTurn({ status: 429, headers: { 'retry-after': '0.3' } }))
  const began = Date.now()
  await host.search('ensembl')
  expect(Date.now() - began).toBeGreaterThanOrEqual(300)

  host.answerWith(() => ({ status: 429, headers: { 'retry-after': new Date(Date.now() + 3600_000).toUTCString() } }))
  await expect(host.search('pubmed')).rejects.toMatchObject({
    code: 'rate_limited',
    message: expect.stringContaining('NCBI_API_KEY'),
  })
  await expect(host.search('clinvar')).rejects.toMatchObject({ code: 'rate_limited' })
  expect(host.mirror.requests).toHaveLength(1)
})

test('a body that is cut off is asked for again, and one that stalls is a timeout', async () => {
  async function* halfThen(next) {
    yield '{"results": ['
    await sleep(20)
    await next()
  }
  const host = await hostWith(inTurn({ body: halfThen(() => Promise.reject(new Error('cut'))) }))
  expect((await host.search('uniprot')).count).toBe(1)
  host.answerWith(() => ({ body: halfThen(() => new Promise(() => {})) }))
  await expect(host.search('uniprot', { timeout: 1 })).rejects.toMatchObject({ code: 'timeout' })
})

test('a redirect out of the manifest is not followed', async () => {
  const host = await hostWith(() => undefined)
  host.answerWith(() => ({ status: 302, headers: { location: `${host.mirror.url}/elsewhere.example/x` } }))
  await expect(host.search('uniprot')).rejects.toThrow(/outside its manifest/)
  expect(host.mirror.requests).toHaveLength(1)
})

test('keys and the contact address reach their upstream, and nowhere else', async () => {
  const options = { keys: { openalex: 'secret://ALEX' }, contactEmail: 'lab@example.org' }
  const host = await hostWith(fixtures, options, { env: { NCBI_API_KEY: 'abracadabra', ALEX: 'open/sesame+1' } })
  const seen = [await host.search('openalex'), await host.search('pubmed'), await host.search('uniprot')]
  expect(host.mirror.requests.map(({ url }) => url.searchParams.get('api_key'))).toEqual([
    'open/sesame+1',
    'abracadabra',
    'abracadabra',
    null,
  ])
  expect(host.mirror.requests[1].url.searchParams.get('email')).toBe('lab@example.org')
  expect(host.mirror.requests[0].headers['user-agent']).toMatch(/^labhost\/\d/)

  host.answerWith(({ url }) => ({
    status: 400,
    body: JSON.stringify({ error: `Bad ${url.searchParams.get('api_key')} in ${url.search}` }),
  }))
  for (const database of ['openalex', 'clinvar']) seen.push(await host.search(database).catch((error) => error.message))
  expect(seen.at(-1)).toContain('Bad [redacted]')
  seen.push(await host.call('science.canary'), [...host.audit()], [...host.storedEvents(host.session.id)], host.logs)
  expect(JSON.stringify(seen)).not.toMatch(/sesame|abracadabra/)
})

test('a misspelt key name is an error, not a search without the key', async () => {
  const host = await hostWith(fixtures, { keys: { NCBI: 'a-key' } })
  await expect(host.search('pubmed')).rejects.toThrow(/options.science.keys: "NCBI".*openalex, ncbi/)
})

test('a cached result says so and keeps its provenance; failures and the canary bypass the cache', async () => {
  const host = await hostWith(inTurn({ status: 400 }), { cacheSeconds: 60 })
  await expect(host.search('pdb')).rejects.toThrow()
  const first = await host.search('pdb')
  host.answerWith(fixtures)
  expect(first.cached).toBe(false)
  expect(await host.search('pdb')).toEqual({ ...first, cached: true })
  expect(host.mirror.requests).toEqual([])
  expect((await host.search('pdb', { limit: 5 })).cached).toBe(false)

  await host.call('science.canary', { databases: ['pdb'] })
  host.answerWith(() => ({ status: 500 }))
  expect((await host.call('science.canary', { databases: ['pdb'] })).connectors[0].status).toBe('unreachable')
})

test.each([{ cacheSeconds: 0.02 }, { cacheSeconds: 60, cacheBytes: 100 }])(
  'the cache is bounded by %j',
  async (options) => {
    const host = await hostWith(fixtures, options)
    await host.search('uniprot')
    await sleep(40)
    expect((await host.search('uniprot')).cached).toBe(false)
  },
)

test('provenance hashes the bytes as sent, and says when it could not', async () => {
  const body = Buffer.from('\ufeff{"results": []}\r\n')
  const host = await hostWith(inTurn({ body }, { body: gzipSync(body), headers: { 'content-encoding': 'gzip' } }))
  const sha256 = hash('sha256', body)
  const { provenance, request_url: url } = await host.search('uniprot', { filters: { organism_id: '9606' } })
  expect(url).toMatch(/^https:\/\/rest.uniprot.org\/uniprotkb\/search\?/)
  expect(provenance).toEqual({
    database: 'uniprot',
    source: 'UniProt',
    licence: 'CC BY 4.0',
    cite: expect.stringContaining('UniProt Consortium'),
    request_url: url,
    query: 'q',
    filters: { organism_id: 9606 },
    retrieved_at: expect.any(Number),
    normalization_version: 2,
    responses: [{ url, sha256, bytes: body.length, hashed: 'response_bytes' }],
    response_sha256: sha256,
  })
  expect((await host.search('uniprot')).provenance.responses).toMatchObject([{ sha256, hashed: 'decoded_content' }])
})

test("in allowlist mode, the enabled connectors' domains are listed", async () => {
  const { domains } = science.network({
    options: {},
    settings: { flags: new Set() },
    contributions: () => science.contributes,
  })
  expect(domains).toEqual(expect.arrayContaining(['files.rcsb.org', 'eutils.ncbi.nlm.nih.gov', 'gtexportal.org']))
  const host = await hostWith(fixtures, {}, { egress: { mode: 'allowlist' } })
  expect((await host.search('pdb')).count).toBe(1)
})

test('a database whose flag is off is not listed, and asking for it names the flag', async () => {
  const host = await hostWith(fixtures, {}, { flags: [] })
  expect((await host.call('science.list_databases')).count).toBe(36)
  await expect(host.search('pubmed')).rejects.toThrow(/--flag stage10/)
  await expect(host.call('science.fetch', { database: 'clinvar', ids: [1] })).rejects.toThrow(/--flag stage10/)
})
