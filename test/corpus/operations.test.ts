// The manifests' operations, on bodies that were recorded from the live services.
import { hash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import science from 'labhost/plugins/science'
import { createMirroredHost, fixtureReplies } from 'labhost/testing'
import { afterAll, expect, test } from 'vitest'
import { connectorsOf } from '../../plugins/science/check/fixtures.ts'
import { endpointHeader } from '../../plugins/science/kit/transport.ts'
import { checkout } from '../support/cli.ts'
import { corpus } from '../support/corpus.ts'
import { readings } from '../support/recordings.ts'

const fixtures = fixtureReplies(science, join(checkout, 'plugins/science/fixtures'))
const host = await createMirroredHost(fixtures, { flags: ['kegg'], options: { science: { retries: 0 } } })
afterAll(() => host.close())

const indexOf = (folder) => JSON.parse(readFileSync(corpus('science', folder, 'index.json'), 'utf8'))

function recording(name) {
  const entry = indexOf(dirname(name)).find(({ file }) => file === basename(name))
  // A pause that one recording asks for would hold up the next.
  const headers = Object.entries(entry.headers ?? {}).filter(([key]) => !/length|encoding|retry-after/i.test(key))
  return { ...entry, headers: Object.fromEntries(headers), body: readFileSync(corpus('science', name)) }
}

function ask({ operation: name, endpoint, input, inFixtures = ['', ''] }, recorded) {
  const [database, operation] = name.split('/')
  host.answerWith((request) => {
    const reply = recorded(request.headers[endpointHeader] === `${database}/${endpoint ?? operation}`)
    return reply ?? { body: fixtures(request).body.replaceAll(...inFixtures) }
  })
  const given = input ?? connectorsOf(science).find(({ id }) => id === database).operations[operation].probe.input
  return host.call('science.run', { database, operation, input: given, limit: 100 })
}

const cases = readings.map(([name, reading]) => [reading.operation, name, reading])

test.each(cases.filter(([, , { error }]) => !error))('%s reads %s', async (_, name, reading) => {
  const { expect: expected, ...reply } = recording(name)
  const result = await ask(reading, (isIt) => (isIt ? reply : undefined))
  const [first] = result.results
  expect(result.provenance.responses.map(({ sha256 }) => sha256)).toContain(hash('sha256', reply.body))
  expect(result).toMatchObject(reading.result ?? {})
  if (reading.first) expect(first.attributes).toMatchObject(reading.first)
  if (reading.count) return expect(result.count).toBe(reading.count)

  expect(result.results.map(({ id }) => id)).toEqual(reading.ids ?? expected.ids)
  if (reading.title) expect(first.title).toMatch(reading.title)
  else if (expected.firstTitle) expect(first.title).toBe(expected.firstTitle)
  const isCountedByUs = /fetch|map_to/.test(reading.operation)
  if ('total' in expected && !isCountedByUs) expect(result.total).toBe(Number(expected.total))
})

test.each(cases.filter(([, , { error }]) => error))('%s refuses %s, with its cause', async (_, name, reading) => {
  const [code, reason] = reading.error
  await expect(ask(reading, (isIt) => (isIt ? recording(name) : undefined))).rejects.toMatchObject({
    code,
    message: expect.stringMatching(reason),
  })
})

test("UniProt's id mapping follows the recorded Link header", async () => {
  const pages = [1, 2].map((page) => recording(`uniprot-more/idmapping_results_page${page}.tsv`))
  const reading = { operation: 'uniprot/map_to_uniprot', input: { ids: ['P99999', 'P12345'] } }
  const result = await ask(reading, (isIt) => (isIt ? pages.shift() : undefined))
  expect(result).toMatchObject({ results: [{ id: 'P99999' }, { id: 'P12345' }], unmapped: [] })
  expect(host.mirror.requests.at(-1).url.searchParams.get('cursor')).toBe('j5xqrofo4')
})

/** Resources, formats and API versions that no operation asks for. None may pass for the answer to one that does. */
const others = {
  'chembl-more/activity_rows_only.json': 'chembl/activities',
  'dbsnp/efetch_two_snps.xml': 'dbsnp/frequencies',
  'dbsnp/refsnp_268.json': 'dbsnp/frequencies',
  'ena/xml_run.xml': 'ena/runs',
  'ena/xml_not_found_404.xml': 'ena/runs',
  'ensembl-more/lookup_post_three_ids.json': 'ensembl/sequence',
  'ensembl-more/genetree_member.json': 'ensembl/homology',
  'gwas/v1_studies_by_pmid.json': 'gwas/associations',
  'gwas/v1_variant_associations.json': 'gwas/studies_of_paper',
  'gwas/v1_study_not_found_404.txt': 'gwas/studies_of_paper',
  'ols/term_go_0085035.json': 'ols/children',
  'opentargets/drug_pembrolizumab.json': 'opentargets/drugs',
  'opentargets/target_tractability_egfr.json': 'opentargets/drugs',
  'taxonomy/esummary_subspecies.xml': 'taxonomy/lineage',
  'uniprot-more/idmapping_status_done.txt': 'uniprot/map_to_uniprot',
}

test.each(Object.entries(others))('%s is no answer to %s', async (name, operation) => {
  const asked = ask({ operation }, (isIt) => (isIt ? recording(name) : undefined))
  await expect(asked).rejects.toMatchObject({ code: expect.stringMatching(/^upstream_/) })
})

test('every recording is used above', () => {
  const all = readdirSync(corpus('science'), { withFileTypes: true })
    .filter((each) => each.isDirectory() && !science.contributes.some(({ id }) => id === each.name))
    .flatMap(({ name }) => indexOf(name).map(({ file }) => `${name}/${file}`))
  const used = [...readings.map(([name]) => name), ...Object.keys(others), 'uniprot-more/idmapping_results_page1.tsv']
  expect([...new Set(used)].sort()).toEqual(all.sort())
})
