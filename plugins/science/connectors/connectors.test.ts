import science from 'labhost/plugins/science'
import { checkConnectors, createMirroredHost, fixtureReplies } from 'labhost/testing'
import { afterAll, beforeEach, describe, expect, test } from 'vitest'
import { connectorsOf } from '../check/fixtures.ts'

const folder = new URL('../fixtures', import.meta.url)
const fixtures = fixtureReplies(science, folder)
const host = await createMirroredHost(fixtures, { flags: ['stage10'] })
afterAll(() => host.close())
beforeEach(() => host.answerWith(fixtures))

const search = (database, query, filters?) => host.call('science.search', { database, query, filters })
const fetch = (database, ids) => host.call('science.fetch', { database, ids })
const sent = (name) => host.mirror.requests[0].url.searchParams.get(name)
const all = science.contributes.map(({ id }) => id)

test('every bundled connector passes the offline check', async () => {
  const checks = await checkConnectors(science, folder)
  expect(checks.filter(({ problem }) => problem)).toEqual([])
  const proven = checks.filter(({ claim }) => claim.endsWith('is required'))
  expect(new Set(proven.map(({ connector }) => connector)).size).toBe(10)
})

test.each([
  [
    'uniprot',
    'P00533',
    [' p00533 ', 'sp|P00533|EGFR_HUMAN', 'https://www.uniprot.org/uniprotkb/P00533/entry#function'],
  ],
  ['pdb', '6LU7', ['6lu7', 'PDB: 6LU7', 'pdb_00006lu7', 'https://www.rcsb.org/structure/6LU7']],
  ['ensembl', 'ENSG00000141510', ['ensg00000141510', 'ENSG00000141510.21', '\ufeffENSG00000141510\r']],
  ['chembl', 'CHEMBL25', ['chembl25', 'CHEMBL 25', 'https://www.ebi.ac.uk/chembl/compound_report_card/CHEMBL25/']],
  ['pubchem', '2244', [2244, 'CID 2244', 'cid:2244', 'https://pubchem.ncbi.nlm.nih.gov/compound/2244']],
  [
    'arxiv',
    '1605.08386v1',
    ['arXiv:1605.08386', 'https://arxiv.org/pdf/1605.08386v1.pdf', 'arXiv:1605.08386 [math.CO]'],
  ],
  ['openalex', 'W2121398592', ['w2121398592', 'https://doi.org/10.7554/eLife.01567', 'doi: 10.7554/eLife.01567.']],
  ['openalex', 'W2121398592', ['https://doi.org/10.7554%2FeLife.01567', 'PMID: 24520159']],
  ['pubmed', '14592543', ['PMID:14592543', 'pmid 14592543', 'https://pubmed.ncbi.nlm.nih.gov/14592543/?from=x']],
  ['clinvar', '17661', [17661, 'VCV000017661.165', 'https://www.ncbi.nlm.nih.gov/clinvar/variation/17661/']],
  ['clinicaltrials', 'NCT04280705', ['nct04280705', 'NCT 04280705', 'https://clinicaltrials.gov/study/NCT04280705']],
])('%s finds %s by its ids as people paste them', async (database, id, pasted) => {
  const result = await fetch(database, [...pasted, '', null, id])
  expect(result).toMatchObject({ count: 1, missing: [], results: [{ id }] })
  expect(result.resolved).toEqual(
    Object.fromEntries(pasted.filter((text) => `${text}` !== id).map((text) => [text, id])),
  )
})

test.each([
  ['pubmed', 'PMC3539452'],
  ['pubmed', '1459 2543'],
  ['pubchem', 'https://pubchem.ncbi.nlm.nih.gov/substance/2244'],
  ['clinvar', 'RCV000017661'],
  ['clinvar', 'rs334'],
  ['uniprot', 'EGFR'],
  ['ensembl', 'TP53'],
  ['pdb', '6LU7/../x'],
])('%s refuses %s, which could be taken for another record', async (database, id) => {
  await expect(fetch(database, [id])).rejects.toMatchObject({
    code: 'invalid_input',
    message: expect.stringContaining(id),
  })
  expect(host.mirror.requests).toEqual([])
})

describe('obsolete entries say so', () => {
  const noCurrentRecord = {
    '/uniprotkb/accessions': '{"results": []}',
    '/graphql': '{"data": {"entries": [null]}}',
    '/lookup/id': '{"ENSG00000005955": null}',
    '/chembl/api/data/molecule.json': '{"molecules": []}',
  }
  beforeEach(() =>
    host.answerWith((request) => ({ body: noCurrentRecord[request.url.pathname] ?? fixtures(request).body })),
  )

  test.each([
    ['uniprot', 'P62988', { obsolete_reason: 'demerged', replaced_by: ['P0CG47', 'P0CG48'] }],
    ['pdb', '1HHB', { obsolete_reason: 'removed', replaced_by: ['2HHB', '3HHB', '4HHB'] }],
    ['ensembl', 'ENSG00000005955', { last_release: 75, replaced_by: ['ENSG00000278311'] }],
    ['chembl', 'CHEMBL999999901', { last_release: 20 }],
  ])('%s %s', async (database, id, attributes) => {
    expect(await fetch(database, id)).toMatchObject({
      results: [{ id, attributes: { obsolete: true, ...attributes } }],
      warnings: [expect.stringMatching(`^Obsolete .*${id}`)],
    })
  })

  test.each([
    ['uniprot', 'O00688', 'P00533'],
    ['clinicaltrials', 'NCT99999901', 'NCT04280705'],
  ])('%s %s was merged', async (database, former, id) => {
    expect(await fetch(database, former)).toMatchObject({
      resolved: { [former]: id },
      warnings: [expect.stringContaining(`${former} is now ${id}`)],
    })
  })

  test('a merged work is followed through its redirect', async () => {
    const moved = ({ url }) => ({ status: 301, headers: { location: `/works/W2121398592${url.search}` } })
    host.answerWith((request) => (request.url.pathname === '/works/W1' ? moved(request) : fixtures(request)))
    expect((await fetch('openalex', 'W1')).warnings).toEqual([expect.stringContaining('W1 is now W2121398592')])
  })

  test('when the archive is down, the current records still come, with a warning', async () => {
    host.answerWith((request) => (request.url.pathname.includes('removed') ? { status: 500 } : fixtures(request)))
    const { count, missing, warnings } = await fetch('pdb', ['6LU7', '1HHB'])
    expect({ count, missing }).toEqual({ count: 1, missing: ['1HHB'] })
    expect(warnings[0]).toMatch(/^Could not check whether 1HHB .*status 500/)
  })
})

describe('queries', () => {
  test.each([
    ['protein folding', 'all:protein AND all:folding'],
    ['"protein folding" au:Jumper', 'all:"protein folding" AND au:Jumper'],
    ['BERT: pre-training, Q&A', '(all:BERT AND all:pre-training) AND all:"Q&A"'],
    ['(cats OR dogs) NOT mice', '(all:cats OR all:dogs) ANDNOT all:mice'],
    ['ti:(deep learning) review', '(ti:deep AND ti:learning) AND all:review'],
    ['x submittedDate:[202001010000 TO 202101010000]', 'all:x AND submittedDate:[202001010000 TO 202101010000]'],
    ['salt & pepper "noise', '(all:salt AND all:pepper) AND all:noise'],
    ['protein NOT review NOT survey', '(all:protein ANDNOT all:review) ANDNOT all:survey'],
    ['a b OR c AND NOT d', '(all:a AND all:b) OR (all:c ANDNOT all:d)'],
    ['NOT review protein', 'all:protein ANDNOT all:review'],
    ['a OR b) c (d AND', '(all:a OR all:b) AND (all:c AND all:d)'],
  ])('arXiv reads %s as people mean it', async (query, expected) => {
    await search('arxiv', query)
    expect(sent('search_query')).toBe(expected)
  })

  const awkward = 'a:b, c/d & "e" #f+g%20 é'
  test.each(all.filter((id) => id !== 'arxiv'))('%s gets punctuation intact', async (database) => {
    await search(database, awkward)
    const [{ url, body }] = host.mirror.requests
    const inBody = body.startsWith('{') ? [JSON.parse(body).query.parameters.value] : new URLSearchParams(body).values()
    expect([...url.searchParams.values(), ...url.pathname.split('/').map(decodeURIComponent), ...inBody]).toContain(
      awkward,
    )
  })

  test.each([
    ['uniprot', { organism_id: '9606', reviewed: 'no' }, 'query', '(a OR b) AND organism_id:9606 AND reviewed:false'],
    ['chembl', { min_phase: 4 }, 'max_phase__gte', '4'],
    [
      'arxiv',
      { category: 'q-bio.BM', year_to: 2020 },
      'search_query',
      '((all:a OR all:b) AND cat:q-bio.BM) AND submittedDate:[199101010000 TO 202012312359]',
    ],
    [
      'openalex',
      { year_from: 2020, work_type: 'Book chapter' },
      'filter',
      'from_publication_date:2020-01-01,type:book-chapter',
    ],
    ['pubmed', { year_from: 2020, year_to: null }, 'term', '(a OR b) AND 2020:3000[dp]'],
    [
      'clinvar',
      { gene: 'BRCA1', classification: 'Uncertain_Significance' },
      'term',
      '(a OR b) AND "BRCA1"[gene] AND "clinsig vus"[Properties]',
    ],
    ['clinicaltrials', { phase: 'Phase 2' }, 'filter.advanced', 'AREA[Phase]PHASE2'],
    ['pubchem', { by: 'word' }, 'name_type', 'word'],
  ])('%s sends its filters', async (database, filters, parameter, expected) => {
    await search(database, 'a OR b', filters)
    expect(sent(parameter)).toBe(expected)
  })

  test('PDB and Ensembl send their filters', async () => {
    await search('ensembl', 'Trp53', { species: 'Mus musculus' })
    expect(host.mirror.requests[0].url.pathname).toBe('/xrefs/symbol/mus_musculus/Trp53')
    await search('pdb', 'kinase', { method: 'X-Ray', max_resolution: 2 })
    const { nodes } = JSON.parse(host.mirror.requests[2].body).query
    expect(nodes.map(({ parameters }) => parameters.value)).toEqual(['kinase', 'X-RAY DIFFRACTION', 2])
  })

  test('a term that PubMed ignored is reported', async () => {
    const esearchresult = {
      count: '1',
      idlist: ['14592543'],
      errorlist: { phrasesnotfound: ['zzyx'] },
      querytranslation: 'aspirin',
    }
    host.answerWith((request) =>
      request.url.pathname.includes('esearch') ? { body: JSON.stringify({ esearchresult }) } : fixtures(request),
    )
    expect((await search('pubmed', 'aspirin zzyx')).warnings).toEqual([
      'NCBI does not know zzyx, and searched for: aspirin',
    ])
  })
})

describe('records', () => {
  test('markup in a title or abstract leaves the whole text', async () => {
    expect((await search('pubmed', 'x')).results[0]).toMatchObject({
      title: 'The action of aspirin in vivo on PGE_2.',
      attributes: { abstract: 'AIM: To find α=2 in full.\nRESULT: It is synthetic.' },
    })
    expect((await search('openalex', 'x')).results[0]).toMatchObject({
      title: 'Quantitative histology of Arabidopsis where p < 0.05',
      attributes: { abstract: 'word after word', retracted: false },
    })
  })

  test('a variant with only a somatic classification shows it, and hits keep their rank', async () => {
    const [somatic, germline] = (await search('clinvar', 'x')).results
    expect(somatic.attributes).toMatchObject({
      classification: 'Tier I - Strong',
      classification_type: 'clinical_impact',
    })
    expect(somatic.attributes).not.toHaveProperty('last_evaluated')
    expect(germline.attributes).toMatchObject({
      classification: 'Pathogenic',
      review_status: 'reviewed by expert panel',
    })
  })

  test.each([
    ['pubchem', '999999999', { PropertyTable: { Properties: [{ CID: 999999999 }] } }],
    ['clinvar', '9', { result: { uids: ['9'], 9: { uid: '9', error: 'cannot get document summary' } } }],
  ])("%s's placeholder for an unknown id is no record", async (database, id, body) => {
    host.answerWith(() => ({ body: JSON.stringify(body) }))
    expect(await fetch(database, id)).toMatchObject({ results: [], missing: [id] })
  })

  test("RCSB's 204 means no matches", async () => {
    host.answerWith(() => ({ status: 204 }))
    expect(await search('pdb', 'x')).toMatchObject({ results: [], total: 0, next_cursor: null, warnings: [] })
  })
})

describe.each(all)('%s never takes a failure for "no results"', (database) => {
  const page = `<!DOCTYPE html><html><body>${'Down for maintenance. '.repeat(500)}</body></html>`
  const { id } = science.contributes.find((each) => each.id === database).value.probe
  const otherShape = ({ url }) => (/arxiv|efetch/.test(url.href) ? '<other><row/></other>' : '{"other": [{"row": 1}]}')

  test.each([
    ['a web page with 200', () => ({ body: page }), 'upstream_error'],
    ['a web page with 500', () => ({ status: 500, body: page }), 'upstream_error'],
    [
      'a web page with 503',
      () => ({ status: 503, body: page }),
      database === 'pubchem' ? 'rate_limited' : 'upstream_error',
    ],
    ['429', () => ({ status: 429 }), 'rate_limited'],
    ['an empty body', () => ({}), 'upstream_error'],
    ['half a body', (request) => ({ body: fixtures(request).body.slice(0, 40) }), 'upstream_error'],
    ['an error with 200', () => ({ body: '{"error": "Backend failed"}' }), 'upstream_error'],
    ['another shape', (request) => ({ body: otherShape(request) }), 'upstream_drift'],
  ])('%s', async (_, answer, code) => {
    host.answerWith(answer)
    const failure = { code, message: expect.stringMatching(/^[^<]{20,300}$/) }
    await expect(search(database, 'x')).rejects.toMatchObject(failure)
    await expect(fetch(database, id)).rejects.toMatchObject(failure)
  })
})

test.each(all)('half an answer from %s, with no length, is an error', async (id) => {
  const { query, id: known } = connectorsOf(science).find((each) => each.id === id).probe
  host.answerWith(async (request) => {
    const { body } = await fixtures(request)
    return { body: body.slice(0, body.length / 2), unframed: true }
  })
  await expect(search(id, query)).rejects.toMatchObject({ code: 'upstream_error' })
  await expect(fetch(id, known)).rejects.toMatchObject({ code: 'upstream_error' })
})

test.each([
  ['uniprot', ['P00533', 'P04637'], { results: [{ primaryAccession: 'P00533' }] }],
  [
    'clinicaltrials',
    ['NCT00000001', 'NCT00000002'],
    { studies: [{ protocolSection: { identificationModule: { nctId: 'NCT00000001' } } }], nextPageToken: 'a' },
  ],
])('a page that %s repeats is an error, and no proof that the other ids are missing', async (database, ids, page) => {
  host.answerWith(() => ({
    headers: { link: '<https://rest.uniprot.org/?cursor=a>; rel="next"' },
    body: JSON.stringify(page),
  }))
  await expect(fetch(database, ids)).rejects.toThrow('the same page again')
})
