// Each stand-in here follows the rules of its service's own source, and refuses what that refuses.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import files from 'labhost/plugins/files'
import science from 'labhost/plugins/science'
import { createMirroredHost, fixtureReplies } from 'labhost/testing'
import { afterAll, beforeEach, describe, expect, test } from 'vitest'
import { toSearchQuery } from './arxiv-query.ts'

const fixtures = fixtureReplies(science, new URL('../fixtures', import.meta.url))
const host = await createMirroredHost(fixtures, { flags: ['stage10'], plugins: [files] })
afterAll(() => host.close())

const json = (value, status = 200) => ({ status, body: JSON.stringify(value) })
const search = (database, query, more = {}) => host.call('science.search', { database, query, ...more })
const fetch = (database, ids, more = {}) => host.call('science.fetch', { database, ids, ...more })
const range = (start, end) => Array.from({ length: Math.max(0, end - start) }, (_, index) => start + index)
const idsOf = ({ results }) => results.map(({ id }) => id)

describe('arXiv', () => {
  /** Its operators have one rank, and each takes all that follows as its right side. */
  function matches(query, words) {
    const tokens = query.match(/[()]|[^\s()]+/g)
    function expression() {
      const first = tokens.shift()
      if (first === 'ANDNOT') return !expression()
      const left = first === '(' ? expression() : words.includes(first.replace('all:', ''))
      if (first === '(') tokens.shift()
      if (!/^(AND|OR|ANDNOT)$/.test(tokens[0])) return left
      const [operator, right] = [tokens.shift(), expression()]
      return { AND: left && right, OR: left || right, ANDNOT: left && !right }[operator]
    }
    return expression()
  }

  const arxiv =
    (papers) =>
    ({ url: { searchParams: asked } }) => {
      const [start, size] = [Number(asked.get('start')), Number(asked.get('max_results'))]
      if (start + size > 10_000) return { status: 500 }
      const hits = papers.filter((title) => matches(asked.get('search_query'), title.split(' ')))
      const entries = hits
        .slice(start, start + size)
        .map((title, n) => `<entry><id>/abs/2101.${10_000 + start + n}v1</id><title>${title}</title></entry>`)
      return { body: `<feed><totalResults>${hits.length}</totalResults>${entries.join('')}</feed>` }
    }

  test('each NOT leaves its papers out', async () => {
    host.answerWith(arxiv(['protein', 'protein review', 'protein survey', 'protein review survey']))
    expect((await search('arxiv', 'protein NOT review NOT survey')).results).toMatchObject([{ title: 'protein' }])
  })

  test('any chain of operators finds what Boolean logic does', () => {
    const word = fc.constantFrom('a', 'b', 'c', 'd')
    const step = fc.tuple(fc.constantFrom('', 'AND', 'OR', 'NOT', 'AND NOT', 'OR NOT'), word)
    const property = fc.property(word, fc.array(step), fc.uniqueArray(word), (first, steps, words) => {
      const query = [first, ...steps.flat()].join(' ')
      const holds = (clause) =>
        [...clause.matchAll(/(NOT )?([a-d])/g)].every(([, not, term]) => words.includes(term) === !not)
      expect(matches(toSearchQuery([query]), words)).toBe(query.split('OR').some(holds))
    })
    fc.assert(property)
  })

  test('hits past the first 10,000 are out of reach', async () => {
    host.answerWith(arxiv(Array(10_600).fill('protein')))
    expect(await search('arxiv', 'protein')).toMatchObject({ total: 10_600, out_of_reach: 600 })
  })

  test('406 is throttling, and is tried again', async () => {
    host.answerWith(() => ({ status: 406 }))
    await expect(search('arxiv', 'protein')).rejects.toMatchObject({ code: 'rate_limited' })
    expect(host.mirror.requests).toHaveLength(3)
  })
})

describe("Ensembl's FASTA", () => {
  const [gene, transcript, protein] = ['ENSG00000000001', 'ENST00000000001', 'ENSP00000000001']
  const sequences = { genomic: 'CCATGGTTTTAGAAATAACC', cdna: 'CCATGAAATAACC', cds: 'ATGAAATAA', protein: 'MK' }
  const Exon = [
    { start: 1, end: 5 },
    { start: 13, end: 20 },
  ]
  const Translation = { start: 3, end: 18, length: 2 }
  const kinds = { [gene]: 'Gene', [transcript]: 'Transcript', FBtr0070000: 'Transcript', [protein]: 'Translation' }

  const ensembl =
    ({ cut = 0, unframed = false } = {}) =>
    ({ url, body }) => {
      if (url.pathname === '/lookup/id') {
        const [id] = JSON.parse(body).ids
        const inside = url.searchParams.has('expand') && { Exon, Translation }
        return json({ [id]: kinds[id] ? { id, object_type: kinds[id], start: 1, end: 20, ...inside } : null })
      }
      const id = url.pathname.split('/').at(-1)
      const type = kinds[id] === 'Translation' ? 'protein' : (url.searchParams.get('type') ?? 'genomic')
      if (kinds[id] === 'Gene' && type !== 'genomic') return json({ error: 'Specify multiple_sequences' }, 400)
      const sequence = sequences[type].slice(0, sequences[type].length - cut)
      return { body: `>${type === 'protein' ? protein : id}.1\n${sequence}\n`, unframed }
    }
  const download = (id, format) => host.call('science.download', { database: 'ensembl', id, format })
  beforeEach(() => host.answerWith(ensembl()))

  test.each([
    [transcript, 'fasta', 'cdna', 'fasta'],
    ['FBtr0070000', 'fasta', 'cdna', 'fasta'],
    [gene, 'fasta', 'genomic', 'fasta'],
    [protein, 'fasta', 'protein', 'fasta'],
    ...Object.keys(sequences).map((type) => [transcript, type, type, `${type}.fasta`]),
  ])('of %s as %s is its %s sequence', async (id, format, type, extension) => {
    const { path, warnings, provenance } = await download(id, format)
    expect(readFileSync(join(host.workspace, path), 'utf8').split('\n')[1]).toBe(sequences[type])
    expect([path, warnings]).toEqual([`${id}.${extension}`, []])
    expect(provenance.request_url).toMatch(new RegExp(`/sequence/id/.*type=${type}$`))
    expect(provenance.responses.map(({ url }) => url)).toEqual(host.mirror.requests.map(({ url }) => url.href))
  })

  test.each([
    [gene, 'cds', 'invalid_input'],
    [protein, 'cds', 'invalid_input'],
    ['ENSE00000000001', 'protein', 'invalid_input'],
    ['FBtr9999999', 'fasta', 'not_found'],
  ])('of %s as %s is refused, and no other sequence is saved for it', async (id, format, code) => {
    const before = readdirSync(host.workspace)
    await expect(download(id, format)).rejects.toMatchObject({ code, message: expect.stringContaining(id) })
    expect(readdirSync(host.workspace)).toEqual(before)
  })

  test.each(Object.keys(sequences))('as %s, with no length, is checked against that of its type', async (type) => {
    host.answerWith(ensembl({ unframed: true }))
    expect((await download(transcript, type)).warnings).toEqual([])
    host.answerWith(ensembl({ unframed: true, cut: 1 }))
    await expect(download(transcript, type)).rejects.toThrow(`of ${sequences[type].length} residues`)
  })
})

describe('UniProt', () => {
  const entry = (primaryAccession, section) => ({ primaryAccession, entryType: `UniProtKB (${section})` })

  test.each([[['F1Q0X3-1']], [['F1Q0X3', 'F1Q0X3-1']]])('gives a TrEMBL entry for its isoform in %j', async (ids) => {
    host.answerWith(() => json({ results: [entry('F1Q0X3', 'TrEMBL')] }))
    expect(await fetch('uniprot', ids)).toMatchObject({ count: 1, resolved: { 'F1Q0X3-1': 'F1Q0X3' }, warnings: [] })
  })

  test('never has an entry stand in for an isoform that it did not send', async () => {
    host.answerWith(() => json({ results: [entry('P21802', 'Swiss-Prot'), entry('F1Q0X3', 'TrEMBL')] }))
    const { missing } = await fetch('uniprot', ['P21802', 'P21802-1', 'F1Q0X3', 'F1Q0X3-2'])
    expect(missing).toEqual(['P21802-1', 'F1Q0X3-2'])
  })
})

describe('OpenAlex', () => {
  const doi = (n) => `10.1000/${n}`
  const twins = range(100, 220).map((n) => ({ id: `W${n}`, doi: doi(n >> 1) }))
  const works = [{ id: 'W1' }, { id: 'W2', is_xpac: true }, ...twins]
  /** It knows where W8 went, and no longer where W9 did. */
  const merged = { W8: 'W1' }

  function openalex({ url: { pathname, searchParams: asked } }) {
    const id = pathname.split('/')[2]
    if (merged[id]) return { status: 301, headers: { location: `/works/${merged[id]}?${asked}` } }
    if (id) return works.some((work) => work.id === id) ? json({ id }) : { status: 404, body: '<html></html>' }
    if (/[*?]/.test(asked.get('search') ?? '')) return json({ error: 'Wildcards need an exact search.' }, 400)
    const values = asked.get('filter')?.split(':')[1].split('|') ?? ['W1']
    const hits = works
      .filter((work) => values.some((value) => [work.id, work.doi].includes(merged[value] ?? value)))
      .filter(({ is_xpac }) => !is_xpac || asked.get('include_xpac') === 'true')
    const merged_ids = values.filter((value) => merged[value]).map((id) => ({ id, merge_into_id: merged[id] }))
    const start = 100 * (Number(asked.get('page') ?? 1) - 1)
    return json({ meta: { count: hits.length, merged_ids }, results: hits.slice(start, start + 100) })
  }
  beforeEach(() => host.answerWith(openalex))

  test('a batch finds what single lookups do, in one request', async () => {
    expect(idsOf(await fetch('openalex', ['W1', 'W2']))).toEqual(['W1', 'W2'])
    expect(host.mirror.requests).toHaveLength(1)
  })

  test('a batch of DOIs that several works share misses none', async () => {
    expect(await fetch('openalex', range(50, 110).map(doi))).toMatchObject({ count: 60, missing: [] })
  })

  test.each([[['W8']], [['W8', 'W9']]])('a merged work in %j gives the one that remains', async (ids) => {
    const { resolved, warnings } = await fetch('openalex', ids)
    expect(resolved).toEqual({ W8: 'W1' })
    expect(warnings).toContain('Obsolete ids in OpenAlex: W8 is now W1.')
  })

  test('a work that is answered with 404 is said to be perhaps merged', async () => {
    const { missing, warnings } = await fetch('openalex', 'W9')
    expect([missing, warnings[0]]).toEqual([['W9'], expect.stringMatching(/merged.*by DOI/)])
  })

  test.each([
    ['bibliometric*', 'search.exact=bibliometric*'],
    ['wom?n', 'search.exact=wom?n'],
    ['Why?', 'search=Why&'],
  ])('%s is searched for as %s', async (query, sent) => {
    expect(decodeURIComponent((await search('openalex', query)).request_url)).toContain(sent)
  })
})

describe('ChEMBL', () => {
  const chembl =
    (hits) =>
    ({ url: { searchParams: asked } }) => {
      const taken = range(1, Math.min(hits, 10_000) + 1)
      const kept = taken.filter((n) => !asked.has('max_phase__gte') || n % 5000 === 0)
      const molecules = kept.slice(0, Number(asked.get('limit'))).map((n) => ({ molecule_chembl_id: `CHEMBL${n}` }))
      return json({ molecules, page_meta: { total_count: kept.length } })
    }

  test.each([{}, { min_phase: 4 }])('says when it stopped at 10,000 hits, with the filters %j', async (filters) => {
    host.answerWith(chembl(25_000))
    expect((await search('chembl', 'acid', { filters })).warnings).toEqual([expect.stringContaining('more may match')])
    host.answerWith(chembl(9000))
    expect((await search('chembl', 'acid', { filters })).warnings).toEqual([])
  })
})

describe('RCSB', () => {
  const ids = range(1000, 1400).map(String)
  const rcsb =
    (most, slowReply) =>
    ({ body }) => {
      const { ids } = JSON.parse(body).variables
      return ids.length > most ? slowReply : json({ data: { entries: ids.map((rcsb_id) => ({ rcsb_id })) } })
    }
  const sizes = () => host.mirror.requests.map(({ body }) => JSON.parse(body).variables.ids.length)

  test('is asked for 300 entries at once, and for half as many after a timeout', async () => {
    host.answerWith(rcsb(150, new Promise(() => {})))
    expect(idsOf(await fetch('pdb', ids, { timeout: 2 }))).toEqual(ids)
    expect(sizes()).toEqual([300, 150, 150, 100])
  })

  test("is asked for fewer after its gateway's timeout too, but not for ever", async () => {
    host.answerWith(rcsb(0, { status: 504 }))
    await expect(fetch('pdb', ids)).rejects.toThrow('status 504')
    expect([...new Set(sizes())]).toEqual([300, 150, 75, 38])
  })
})

describe('an exponent stays one', () => {
  const titles = {
    uniprot: /(?<="fullName": \{\s*"value": ")/,
    pdb: /(?<="title": ")/,
    ensembl: /(?<="display_name": ")/,
    chembl: /(?<="pref_name": ")/,
    pubchem: /(?<="Title": ")/,
    arxiv: /(?<=<entry>[\s\S]*<title>)/,
    openalex: /(?<="title": ")/,
    pubmed: /(?<=<ArticleTitle>)/,
    clinvar: /(?<="title": ")/g,
    clinicaltrials: /(?<="briefTitle": ")/,
  }

  test.each(science.contributes.map(({ id }) => id))('in a title from %s', async (database) => {
    host.answerWith((request) => ({ body: fixtures(request).body.replace(titles[database], '10<sup>6</sup> per ml ') }))
    expect((await search(database, 'x')).results[0].title).toMatch(/^10\^6 per ml /)
  })

  test("in OpenAlex's abstracts and in the Markdown of ClinicalTrials.gov", async () => {
    const abstract_inverted_index = { '10<sup>-3</sup>': [0], M: [1] }
    host.answerWith(() => json({ results: [{ id: 'W1', abstract_inverted_index }] }))
    expect((await search('openalex', 'x')).results[0].attributes.abstract).toBe('10^-3 M')
    const eligibilityModule = { eligibilityCriteria: '* Count \\< 10\\^9/L\n* Adult' }
    host.answerWith(() =>
      json({ studies: [{ protocolSection: { identificationModule: { nctId: 'NCT1' }, eligibilityModule } }] }),
    )
    expect((await search('clinicaltrials', 'x')).results[0].attributes.eligibility).toBe('* Count < 10^9/L\n* Adult')
  })
})
