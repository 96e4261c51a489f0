// Bodies recorded from the live services, served over HTTP. Where a search takes two requests and only
// one was recorded, the other is synthetic.
import { hash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import science from 'labhost/plugins/science'
import { createMirroredHost } from 'labhost/testing'
import { afterAll, expect, test } from 'vitest'
import { corpus } from '../support/corpus.ts'

const host = await createMirroredHost(() => undefined, { flags: ['stage10'] })
afterAll(() => host.close())

const recordings = Object.fromEntries(
  readdirSync(corpus('science'), { withFileTypes: true })
    .filter(({ name }) => science.contributes.some(({ id }) => id === name))
    .flatMap(({ name: database }) =>
      JSON.parse(readFileSync(corpus('science', database, 'index.json'), 'utf8')).map((entry) => {
        const name = `${database}/${entry.file}`
        const headers = Object.entries(entry.headers ?? {}).filter(([key]) => !/length|encoding/i.test(key))
        const body = readFileSync(corpus('science', name))
        return [name, { ...entry, database, body, headers: Object.fromEntries(headers) }]
      }),
    ),
)

const json = (value) => ({ body: JSON.stringify(value) })
const parsed = (name) => JSON.parse(recordings[name].body)
const noDetails = {
  pdb: json({ data: { entries: [] } }),
  ensembl: json({}),
  clinvar: json({ result: { uids: [] } }),
  pubmed: recordings['pubmed/efetch_no_record_200.xml'],
}

/** Answers the requests in turn, and checks that the hashes are those of what was served. */
async function ask(method, input, replies) {
  host.answerWith(() => replies[host.mirror.requests.length - 1])
  const result = await host.call(`science.${method}`, input)
  const served = replies.slice(0, host.mirror.requests.length).map(({ body }) => hash('sha256', body))
  expect(result.provenance.responses.map(({ sha256 }) => sha256)).toEqual(served)
  expect(result.provenance.response_sha256).toBe(served.length === 1 ? served[0] : hash('sha256', served.join('|')))
  return result
}

function expectRecorded({ results }, { ids, firstTitle }) {
  expect(results.map(({ id }) => id)).toEqual(ids)
  if (firstTitle) expect(results[0].title).toBe(firstTitle)
}

/** Each with the recording of its second request, if there is one. */
const searches = {
  'uniprot/search_egfr.json': { attributes: { genes: ['EGFR'], organism_id: 9606, length: 1210, reviewed: true } },
  'uniprot/search_empty.json': {},
  'uniprot/search_demerged_entry.json': { attributes: { obsolete: true, obsolete_reason: 'demerged' } },
  'pdb/search_full_text.json': {},
  'pdb/search_single_hit.json': {},
  'ensembl/xrefs_symbol_tp53.json': {},
  'ensembl/xrefs_symbol_empty.json': {},
  'ensembl/xrefs_symbol_yeast.json': {},
  'chembl/search_aspirin.json': { attributes: { smiles: 'CC(=O)Oc1ccccc1C(=O)O', max_phase: 4 } },
  'chembl/search_empty.json': {},
  'pubchem/name_not_found_404.json': {},
  'pubchem/name_two_cids.json': { attributes: { formula: 'C18H35O2-', molecular_weight: 283.5 } },
  'arxiv/search_page1.xml': { attributes: { doi: '10.1109/ICSTW55395.2022.00035' } },
  'arxiv/search_page2.xml': {},
  'openalex/search_three_hits.json': { attributes: { year: 2021 } },
  'openalex/list_with_nulls.json': {},
  'pubmed/esearch_aspirin.json': {},
  'pubmed/esearch_empty.json': {},
  'clinvar/esearch_rs28897672.json': { details: 'clinvar/esummary_brca1.json', attributes: { rsids: ['rs28897672'] } },
  'clinvar/esearch_rs334.json': {},
  'clinvar/esearch_gene_pathogenic.json': {},
  'clinicaltrials/search_empty.json': {},
  'clinicaltrials/search_page1.json': { attributes: { phases: ['PHASE2'] } },
  'clinicaltrials/search_page2.json': {},
  'clinicaltrials/search_full_records.json': { attributes: { status: 'COMPLETED', has_results: true } },
}

test.each(Object.entries(searches))('searching: %s', async (name, { details, attributes }) => {
  const { database, expect: expected } = recordings[name]
  const input = { database, query: 'recorded', limit: expected.ids.length || 10 }
  const result = await ask('search', input, [recordings[name], recordings[details] ?? noDetails[database]])
  expectRecorded(result, expected)
  if ('total' in expected) expect(result.total).toBe(expected.total)
  if (attributes) expect(result.results[0].attributes).toMatchObject(attributes)
})

const fetches = {
  'pubchem/property_renamed_smiles.json': { connectivity_smiles: 'CC(=O)OC1=CC=CC=C1C(=O)O' },
  'pubchem/property_with_title.json': { formula: 'C29H31N7O', inchikey: 'KTUFNOKKBVMGRW-UHFFFAOYSA-N' },
  'arxiv/id_new_style.xml': { abstract: expect.stringMatching(/^Graphs on lattice points/), version: 1 },
  'arxiv/id_old_style.xml': { authors: ['Stephen Blaha'], categories: ['quant-ph', 'cs.PL'], published: '2002-01-18' },
  'openalex/work_by_doi.json': { doi: '10.7554/elife.01567', abstract: expect.stringMatching(/^Among various/) },
  'openalex/work_null_source.json': { venue: 'Shoulder Stiffness', work_type: 'book-chapter' },
  'pubmed/efetch_page2.xml': { year: 2008, doi: '10.1126/science.1152662' },
  'pubmed/efetch_book_chapter.xml': { book: 'GeneReviews®', authors: expect.arrayContaining(['Amy Goldstein']) },
  'pubmed/efetch_markup_structured_abstract.xml': { abstract: expect.not.stringContaining('UNLABELLED') },
  'pubmed/efetch_collective_author.xml': { abstract: expect.stringMatching(/^BACKGROUND: .*α1-microglobulin/s) },
  'pubmed/efetch_medline_date.xml': { year: 1978 },
  'clinvar/esummary_brca1.json': { classification: 'Pathogenic/Likely pathogenic', last_evaluated: '2026-06-11' },
}

test.each(Object.entries(fetches))('fetching: %s', async (name, attributes) => {
  const { database, expect: expected } = recordings[name]
  const result = await ask('fetch', { database, ids: expected.ids }, [recordings[name]])
  expectRecorded(result, expected)
  expect(result.results[0].attributes).toMatchObject(attributes)
})

/** Single records, from endpoints whose batch forms we use. Each is put in its batch's wrapper. */
const wrapped = {
  'uniprot/entry_p12345.json': [
    (entry) => ({ results: [entry] }),
    { function: expect.stringMatching(/^Catalyzes/), sequence: expect.stringMatching(/^MALLH[A-Z]{425}$/) },
  ],
  'pdb/entry_6lu7.json': [
    (entry) => ({ data: { entries: [entry] } }),
    { method: 'X-RAY DIFFRACTION', resolution: 2.16, released: '2020-02-05', pmid: '32272481' },
  ],
  'ensembl/lookup_id_tp53_expanded.json': [
    (entry) => ({ [entry.id]: entry }),
    { chromosome: '17', start: 7661779, end: 7687546, strand: -1, description: 'tumor protein p53' },
  ],
  'chembl/molecule_chembl25.json': [(entry) => ({ molecules: [entry] }), { alogp: 1.31, ro5_violations: 0 }],
  'clinicaltrials/study_nct02576665.json': [
    (entry) => ({ studies: [entry] }),
    { phases: ['PHASE1'], start_date: '2016-07', eligibility: expect.stringMatching(/^Inclusion Criteria:\n/) },
  ],
}

test.each(Object.entries(wrapped))('fetching, in a synthetic wrapper: %s', async (name, [wrap, attributes]) => {
  const { database, expect: expected } = recordings[name]
  const result = await ask('fetch', { database, ids: expected.ids }, [json(wrap(parsed(name)))])
  expectRecorded(result, expected)
  expect(result.results[0].attributes).toMatchObject(attributes)
})

const unknownIds = {
  'arxiv/id_unknown_empty.xml': '0808.05394',
  'openalex/work_not_found_404.txt': '10.1046/j.1365-2699.2003.00795',
  'pubmed/efetch_no_record_200.xml': '99999999',
}

test.each(Object.entries(unknownIds))('an unknown id is missing: %s', async (name, id) => {
  const result = await ask('fetch', { database: recordings[name].database, ids: [id] }, [recordings[name]])
  expect(result).toMatchObject({ results: [], missing: [id] })
})

/** The last two mean "no such id" for a single lookup. From a list endpoint, a 404 is a failure. */
const failures = {
  'uniprot/error_400_colon_in_query.json': /'kinase' is not a valid search field/,
  'arxiv/error_400_bad_id.xml': /incorrect id format for abc/,
  'pubmed/esearch_error_200.json': /Empty term/,
  'chembl/molecule_not_found_404.txt': /status 404/,
  'clinicaltrials/study_not_found_404.txt': /NCT99999999/,
}

test.each(Object.entries(failures))('a failure is an error: %s', async (name, reason) => {
  const asked = ask('search', { database: recordings[name].database, query: 'recorded' }, [recordings[name]])
  await expect(asked).rejects.toMatchObject({ code: 'upstream_error', message: expect.stringMatching(reason) })
})

test.each([
  ['arxiv/search_page1.xml', 'arxiv/search_page2.xml', 'start'],
  ['clinicaltrials/search_page1.json', 'clinicaltrials/search_page2.json', 'pageToken'],
])('the cursor after %s asks for the recorded second page', async (...[first, second, parameter]) => {
  const { database, expect: expected } = recordings[first]
  const input = { database, query: 'recorded', limit: expected.ids.length }
  const { next_cursor } = await ask('search', input, [recordings[first]])
  const page = await ask('search', { ...input, cursor: next_cursor }, [recordings[second]])
  const recorded = new URL(recordings[second].url).searchParams.get(parameter)
  expect(host.mirror.requests[0].url.searchParams.get(parameter)).toBe(recorded)
  expect(page.total).toBe(expected.total)
})

test("UniProt's own Link header gives the next cursor", async () => {
  const { headers } = recordings['uniprot/taxonomy_page1.json']
  const page = { ...recordings['uniprot/search_egfr.json'], headers }
  const input = { database: 'uniprot', query: 'recorded', limit: 3 }
  const { next_cursor } = await ask('search', input, [page])
  await ask('search', { ...input, cursor: next_cursor }, [recordings['uniprot/search_egfr.json']])
  const recorded = new URL(recordings['uniprot/taxonomy_page2.json'].url).searchParams.get('cursor')
  expect(host.mirror.requests[0].url.searchParams.get('cursor')).toBe(recorded)
})

/** Other resources and formats. Sent in place of what we asked for, none may pass for an answer. */
const otherEndpoints = [
  'uniprot/taxonomy_page1.json',
  'uniprot/taxonomy_page2.json',
  'pdb/graphql_entry_ligands.json',
  'ensembl/xrefs_id_grch37.json',
  'chembl/mechanism_last_page.json',
  'pubchem/record_2244.json',
  'pubchem/name_to_cids.json',
  'pubmed/esummary_aspirin.json',
  'pubmed/esearch_page2.xml',
  'clinvar/efetch_vcv.xml',
]

test.each(otherEndpoints)("another endpoint's body is refused: %s", async (name) => {
  host.answerWith(() => recordings[name])
  const asked = host.call('science.search', { database: recordings[name].database, query: 'recorded' })
  await expect(asked).rejects.toMatchObject({ code: name.endsWith('.xml') ? 'upstream_error' : 'upstream_drift' })
})

test('every recording of a bundled database is used above', () => {
  const used = [searches, fetches, wrapped, unknownIds, failures].flatMap(Object.keys)
  expect([...used, ...otherEndpoints].sort()).toEqual(Object.keys(recordings).sort())
})
