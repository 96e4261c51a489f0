import { readFileSync } from 'node:fs'
import { Ajv } from 'ajv'
import science from 'labhost/plugins/science'
import { createMirroredHost, fixtureReplies } from 'labhost/testing'
import { afterAll, expect, test } from 'vitest'
import { parse } from 'yaml'
import { connectorsOf } from '../check/fixtures.ts'
import { endpointHeader } from '../kit/transport.ts'
import { bundledDomains, bundledFiles, bundledFlags } from './bundled.ts'
import { manifestSchema } from './json-schema.ts'

const fixtures = fixtureReplies(science, new URL('../fixtures', import.meta.url))
const host = await createMirroredHost(fixtures)
afterAll(() => host.close())

const texts = [...bundledFiles().values()].map((file) => readFileSync(file, 'utf8'))
const whole = texts.filter((text) => /^source:/m.test(text))

test('there are forty, each with its licence and citation', () => {
  expect(connectorsOf(science).filter(({ licence, cite }) => licence && cite)).toHaveLength(40)
})

test('the median manifest is under 80 lines', () => {
  const lengths = whole.map((text) => text.split('\n').length).sort((one, other) => one - other)
  expect(lengths[lengths.length >> 1]).toBeLessThan(80)
})

test('what a start reads from their lines is what they say', () => {
  const parsed = texts.map((text) => parse(text, { merge: true }))
  const domains = parsed.flatMap(({ base, origins = [] }) => [base, ...origins].map((url) => new URL(url).hostname))
  expect(bundledFlags()).toEqual(parsed.flatMap(({ flag }) => flag ?? []))
  expect(bundledDomains(new Set(bundledFlags()))).toEqual(domains)
  expect(bundledDomains(new Set())).not.toContain('rest.kegg.jp')
})

test('the published schema passes them, and not a misspelt key', () => {
  const isValid = new Ajv({ strict: false, validateFormats: false }).compile(JSON.parse(manifestSchema()))
  const parsed = whole.map((text) => parse(text, { merge: true })).map(({ flag: _, like: __, ...rest }) => rest)
  expect(parsed.filter((manifest) => !isValid(manifest))).toEqual([])
  expect(isValid({ ...parsed[0], lisence: 'CC0' })).toBe(false)
})

test.each([
  ['opentargets', 'drugs', { gene: 'NOSUCH' }, 'drugs.target', { data: { search: { hits: [] } } }, ['NOSUCH']],
  ['opentargets', 'targets', { disease: 'MONDO_0' }, 'targets', { data: { disease: null } }, ['MONDO_0']],
  ['ncbigene', 'articles', { gene_id: '9' }, 'articles.known', { result: { 9: { error: 'no summary' } } }, ['9']],
  ['gtex', 'expression', { gene: 'NOSUCH' }, 'expression.gencode', { data: [] }, ['NOSUCH']],
  ['gnomad', 'constraint', { gene: 'HBB' }, 'constraint', { data: { gene: { gnomad_constraint: null } } }, []],
  ['crossref', 'references', { doi: '10.1/a' }, 'references', { message: { DOI: '10.1/a' } }, []],
])('%s/%s has nothing for %j, and says so', async (database, operation, input, endpoint, body, unmapped) => {
  host.answerWith((request) =>
    request.headers[endpointHeader] === `${database}/${endpoint}` ? { body: JSON.stringify(body) } : fixtures(request),
  )
  expect(await host.call('science.run', { database, operation, input })).toMatchObject({ results: [], unmapped })
})

test('a preprint that bioRxiv lacks is looked for on medRxiv', async () => {
  const nothing = { body: '{"messages": [{"status": "no posts found"}], "collection": []}' }
  host.answerWith((request) => (request.url.pathname.includes('/medrxiv/') ? fixtures(request) : nothing))
  expect(await host.call('science.fetch', { database: 'biorxiv', ids: '10.1101/833400' })).toMatchObject({ count: 1 })
})

test("each of VEP's consequences has the position of its own variant", async () => {
  const variant = (start) => ({
    assembly_name: 'GRCh38',
    seq_region_name: '7',
    start,
    transcript_consequences: [{ transcript_id: 'T1' }],
  })
  host.answerWith(() => ({ body: JSON.stringify([variant(10), variant(11)]) }))
  const { results } = await host.call('science.run', {
    database: 'ensembl',
    operation: 'vep',
    input: { hgvs: 'A:p.Leu1Arg' },
  })
  expect(results.map(({ attributes }) => attributes.position)).toEqual(['7:10', '7:11'])
})

const operations = connectorsOf(science).flatMap(({ id, flag, operations = {} }) =>
  flag ? [] : Object.entries(operations).map(([name, { probe }]) => [id, name, probe.input]),
)

test.each([
  ['a body of another shape', { body: '{"moved": "elsewhere"}' }],
  ['a web page', { body: '<html><body>Down for maintenance</body></html>' }],
  ['a web page that is not found', { status: 404, body: '<html><body>Not found</body></html>' }],
])('%s passes for the answer to no operation', async (_, reply) => {
  const answered = []
  for (const [database, operation, input] of operations) {
    host.answerWith((request) =>
      request.headers[endpointHeader] === `${database}/${operation}` ? reply : fixtures(request),
    )
    const outcome = await host.call('science.run', { database, operation, input }).catch(({ code }) => code)
    if (!/^upstream_/.test(outcome)) answered.push(`${database}/${operation}`)
  }
  expect(answered).toEqual([])
})
