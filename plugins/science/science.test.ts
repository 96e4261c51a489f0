import fc from 'fast-check'
import science from 'labhost/plugins/science'
import { createMirroredHost, fixtureReplies } from 'labhost/testing'
import { afterAll, beforeEach, describe, expect, test } from 'vitest'
import { evaluate, printed, python } from '../../test/support/host.ts'
import { readCursor, writeCursor } from './kit/cursor.ts'

const fixtures = fixtureReplies(science, new URL('./fixtures', import.meta.url))
const host = await createMirroredHost(fixtures, { flags: ['stage10'], env: { LABHOST_KERNEL_PYTHON: python } })
afterAll(() => host.close())
beforeEach(() => host.answerWith(fixtures))

const json = (value, headers?) => ({ body: JSON.stringify(value), headers })
const search = (database, more = {}) => host.call('science.search', { database, query: 'q', ...more })
const fetch = (database, ids) => host.call('science.fetch', { database, ids })
const range = (start, end) => Array.from({ length: Math.max(0, end - start) }, (_, index) => start + index)
const idsOf = ({ results }) => results.map(({ id }) => id)
const refusal = (pattern) => ({ code: 'invalid_input', message: expect.stringMatching(pattern) })
const study = (number, briefTitle = 'A study') => ({
  protocolSection: { identificationModule: { nctId: `NCT${number}`, briefTitle } },
})

/** An upstream of `total` hits, in each way of paging. */
const upstreams = {
  chembl:
    (total) =>
    ({ url }) => {
      const [offset, limit] = ['offset', 'limit'].map((name) => Number(url.searchParams.get(name)))
      const molecules = range(offset, Math.min(total, offset + limit)).map((n) => ({
        molecule_chembl_id: `CHEMBL${n}`,
      }))
      return json({ molecules, page_meta: { total_count: total } })
    },
  openalex:
    (total) =>
    ({ url }) => {
      const offset = Number(url.searchParams.get('cursor')) || 0
      const end = Math.min(total, offset + Math.min(100, Number(url.searchParams.get('per_page'))))
      return json({
        results: range(offset, end).map((n) => ({ id: `W${n}` })),
        meta: { count: total, next_cursor: end > offset ? `${end}` : null },
      })
    },
  pubchem: (total) => () =>
    json({ PropertyTable: { Properties: range(1, total + 1).map((CID) => ({ CID, Title: 'A' })) } }),
}

describe('paging', () => {
  test('cursors give every hit once and in order, whatever the limits', async () => {
    const limits = fc.array(fc.integer({ min: 20, max: 260 }), { minLength: 1, maxLength: 3 })
    const property = fc.asyncProperty(
      fc.constantFrom(...Object.keys(upstreams)),
      fc.nat(320),
      limits,
      async (database, total, sizes) => {
        host.answerWith(upstreams[database](total))
        const numbers = []
        for (let cursor: string, turn = 0; cursor !== null; turn++) {
          const limit = sizes[turn % sizes.length]
          const page = await search(database, { limit, cursor })
          expect(page).toMatchObject({ total, count: Math.min(limit, total - numbers.length), warnings: [] })
          numbers.push(...idsOf(page).map((id) => Number(id.replace(/\D+/, ''))))
          cursor = page.next_cursor
        }
        expect(numbers).toEqual(database === 'pubchem' ? range(1, total + 1) : range(0, total))
      },
    )
    await fc.assert(property, { numRuns: 20 })
  })

  test('a limit above the upstream page takes several requests, each in the provenance', async () => {
    host.answerWith(upstreams.openalex(1000))
    const { count, provenance } = await search('openalex', { limit: 250 })
    expect(count).toBe(250)
    expect(provenance.responses.map(({ url }) => new URL(url).searchParams.get('per_page'))).toEqual([
      '100',
      '100',
      '50',
    ])
  })

  test("arXiv's spuriously empty page is asked for again, and is never an answer", async () => {
    const empty = { body: '<feed><totalResults>1</totalResults><startIndex>0</startIndex></feed>' }
    host.answerWith((request) => (host.mirror.requests.length === 1 ? empty : fixtures(request)))
    expect(idsOf(await search('arxiv'))).toEqual(['1605.08386v1'])
    host.answerWith(() => empty)
    await expect(search('arxiv')).rejects.toMatchObject({ code: 'upstream_error' })
  })

  test.each([
    ['counts hits and sends none', 'chembl', () => json({ molecules: [], page_meta: { total_count: 5 } })],
    ['repeats its token', 'clinicaltrials', () => json({ studies: [], nextPageToken: 'same' })],
    [
      'sends empty pages for ever',
      'clinicaltrials',
      () => json({ studies: [], nextPageToken: `${host.mirror.requests.length}` }),
    ],
  ])('an upstream that %s is an error', async (_, database, answer) => {
    host.answerWith(answer)
    await expect(search(database)).rejects.toMatchObject({ code: 'upstream_error' })
  })

  test('a foreign, altered or stale cursor is refused', async () => {
    host.answerWith(upstreams.chembl(50))
    const { next_cursor: cursor } = await search('chembl')
    for (const other of [
      { query: 'r' },
      { filters: { min_phase: 4 } },
      { database: 'pdb' },
      { cursor: `A${cursor}` },
      { cursor: '' },
    ]) {
      await expect(search('chembl', { cursor, ...other })).rejects.toMatchObject(refusal(/does not belong/))
    }
    const position = { offset: 10, skip: 0 }
    const issued = writeCursor('search', position, 0)
    expect(readCursor('search', issued, 23 * 3600_000)).toEqual(position)
    expect(() => readCursor('search', issued, 25 * 3600_000)).toThrow(/stale/)
  })

  test('a row with no id is dropped and counted', async () => {
    host.answerWith(() => json({ results: [{ primaryAccession: 'P00533' }, { primaryAccession: '' }, {}] }))
    expect(await search('uniprot')).toMatchObject({
      count: 1,
      dropped: 2,
      total: null,
      warnings: [expect.stringMatching(/^2 row/)],
    })
  })
})

describe('fetch', () => {
  const compounds = ({ body }) =>
    new URLSearchParams(body)
      .get('cid')
      .split(',')
      .map((cid) => ({ CID: Number(cid), Title: 'A' }))

  test('ids go in batches, and records come in the order asked', async () => {
    host.answerWith((request) => json({ PropertyTable: { Properties: compounds(request).slice(1).reverse() } }))
    const { results, missing } = await fetch('pubchem', range(1, 2501))
    expect(host.mirror.requests).toHaveLength(3)
    expect(missing).toEqual(['1', '1001', '2001'])
    expect(idsOf({ results })).toEqual(
      range(1, 2501)
        .map(String)
        .filter((id) => !missing.includes(id)),
    )
  })

  test('a batch whose answer is over the size limit is split', async () => {
    const huge = { body: Buffer.alloc(32_000_001, ' ') }
    host.answerWith((request) =>
      compounds(request).length > 2 ? huge : json({ PropertyTable: { Properties: compounds(request) } }),
    )
    expect(idsOf(await fetch('pubchem', [1, 2, 3, 4]))).toEqual(['1', '2', '3', '4'])
    host.answerWith(() => huge)
    await expect(fetch('pubchem', [1])).rejects.toMatchObject({ code: 'too_large' })
  })

  test.each(['1,2,3', '1; 2; 3', '1\r\n2\r\n\r\n3\r\n', 'CID: 1 CID: 2\tcid 3', '"1", "2", "3"'])(
    'a pasted list: %j',
    async (text) => {
      host.answerWith((request) => json({ PropertyTable: { Properties: compounds(request) } }))
      expect(idsOf(await fetch('pubchem', text))).toEqual(['1', '2', '3'])
    },
  )

  test('a long list goes to NCBI as a form, which provenance records', async () => {
    const { provenance } = await fetch('pubmed', range(14592000, 14593000))
    expect(host.mirror.requests).toMatchObject([{ method: 'POST', body: provenance.responses[0].request_body }])
    expect(host.mirror.requests[0].body.split(',')).toHaveLength(1000)
  })

  test('an upstream that ignores the ids does not make them missing', async () => {
    await expect(fetch('chembl', ['CHEMBL941'])).rejects.toMatchObject({ code: 'upstream_drift' })
  })

  test('no ids is no records and no request', async () => {
    expect(await fetch('pdb', [])).toMatchObject({ results: [], missing: [] })
    expect(host.mirror.requests).toEqual([])
  })
})

test.each([
  ['search', { database: 'uniport', query: 'q' }, /Did you mean "uniprot".* pdb, ensembl/],
  ['search', { database: 'uniprot', query: 'q', filters: { organism: 1 } }, /valid ones are: organism_id, reviewed/],
  ['search', { database: 'uniprot', query: 'q', filters: { organism_id: true } }, /Bad filter "organism_id"/],
  ['search', { database: 'clinicaltrials', query: 'q', filters: { phase: 'V' } }, /PHASE1/],
  ['search', { database: 'openalex', query: 'q', filters: { work_type: 'a,is_oa:true' } }, /one type/],
  ['search', { database: 'ensembl', query: '..' }, /looked up/],
  ['search', { database: 'pdb', query: 'q'.repeat(2001) }, /query/],
  ['search', { database: 'pdb', query: 'q', limit: 501 }, /limit/],
  ['fetch', { database: 'pubmed', ids: range(1, 10_002) }, /10000/],
  ['fetch', { database: 'pubmed', ids: range(1, 10_002).join(' ') }, /10000/],
  ['list_databases', { domain: 'astronomy' }, /all, proteins/],
])('bad input %#, to %s, is refused before any request', async (method, input, message) => {
  await expect(host.call(`science.${method}`, input)).rejects.toMatchObject(refusal(message))
  expect(host.mirror.requests).toEqual([])
})

test('the list says how to use each database', async () => {
  const { databases } = await host.call('science.list_databases', { domain: 'Literature' })
  expect(databases.map(({ id }) => id)).toEqual(['arxiv', 'openalex', 'pubmed', 'biorxiv', 'crossref', 'europepmc'])
  expect(databases[1].filter_help).toMatchObject({
    work_type: expect.stringContaining('review'),
    year_to: expect.stringContaining('year'),
  })
})

describe('in a cell', () => {
  test('iter passes an empty page, and yields each record once', async () => {
    const pages = [[1, 2], [], [2, 3]]
    host.answerWith(({ url }) => {
      const index = Number(url.searchParams.get('pageToken'))
      return json({ studies: pages[index].map((n) => study(n)), nextPageToken: index < 2 ? `${index + 1}` : undefined })
    })
    expect(await evaluate(host, '[r["id"] for r in host.science.iter("clinicaltrials", "q")]')).toEqual([
      'NCT1',
      'NCT2',
      'NCT3',
    ])
  })

  test('iter stops at max_records, asks for no more, and shows its progress', async () => {
    host.answerWith(upstreams.chembl(5000))
    const cell = await host.run('print(host.science.to_df(host.science.iter("chembl", "q", 600)).shape)')
    expect(printed(cell)).toBe('(600, 4)\n')
    expect(printed(cell, 'stderr')).toBe(`chembl: |${'█'.repeat(20)}| 600/600 records\n`)
    expect(host.mirror.requests.map(({ url }) => url.searchParams.get('limit'))).toEqual(['500', '100'])
  })

  test('a failure on a later page is raised, and does not end the loop quietly', async () => {
    host.answerWith((request) => (host.mirror.requests.length > 1 ? { status: 500 } : upstreams.chembl(600)(request)))
    await expect(evaluate(host, 'list(host.science.iter("chembl", "q"))')).rejects.toThrow(/upstream_error/)
  })

  test('iter goes on from the page that failed, given the cursor of its error', async () => {
    host.answerWith((request) => (host.mirror.requests.length === 2 ? { status: 400 } : upstreams.chembl(600)(request)))
    const cell = await host.run(`
ids = []
try: ids.extend(record["id"] for record in host.science.iter("chembl", "q"))
except HostError as error:
    ids.extend(record["id"] for record in host.science.iter("chembl", "q", cursor=error.cursor))
    print(ids == [f"CHEMBL{n}" for n in range(600)])
    raise`)
    expect(printed(cell)).toBe('True\n')
    expect(cell.outputs.at(-1).traceback.join()).toContain('To go on after these records, pass cursor=')
  })

  test('hits past what PubMed serves are said to be out of reach', async () => {
    const article = (id) => `<PubmedArticle><MedlineCitation><PMID>${id}</PMID></MedlineCitation></PubmedArticle>`
    host.answerWith(({ url, body }) => {
      const asked = new URLSearchParams(body || url.search)
      if (asked.has('id'))
        return { body: `<PubmedArticleSet>${asked.get('id').split(',').map(article).join('')}</PubmedArticleSet>` }
      const [start, size] = [Number(asked.get('retstart')), Number(asked.get('retmax'))]
      if (start + size > 9999)
        return json({ esearchresult: { ERROR: 'Only the first 9,999 records can be retrieved' } })
      return json({ esearchresult: { count: '36935', idlist: range(start + 1, start + size + 1).map(String) } })
    })
    expect(await search('pubmed')).toMatchObject({ total: 36_935, out_of_reach: 26_936 })
    const cell = await host.run('print(sum(1 for _ in host.science.iter("pubmed", "q", progress=False)))')
    expect(printed(cell)).toBe('9999\n')
    expect(cell.notices).toMatchObject([
      { message: expect.stringMatching(/36935 hits but serves only 9999.*out of reach/) },
    ])
  })

  test("a result shows as a table in which an upstream's markup stays text", async () => {
    host.answerWith(() => json({ studies: [study(1, '<img src=x onerror=alert(1)>')] }))
    const { outputs } = await host.run('host.science.search("clinicaltrials", "q")')
    expect(outputs[0].data['text/html']).toContain('<td>&lt;img src=x onerror=alert(1)&gt;</td>')
    expect(outputs[0].data['text/plain']).toContain('NCT1')
  })

  test('a result is a plain dict that becomes a DataFrame, and keeps its provenance', async () => {
    const code = `
import inspect, pickle
found = host.science.fetch("pubchem", 2244)
frame = found.to_df()
[frame.loc[0, "molecular_weight"], frame.attrs["provenance"] == found["provenance"], type(pickle.loads(pickle.dumps(found))).__name__, list(inspect.signature(host.science.fetch).parameters)]`
    expect(await evaluate(host, code)).toEqual([180.16, true, 'dict', ['database', 'ids', 'timeout', 'fresh']])
  })
})
