import { type Doc, defineConnector, type FetchRequest, filter, type Row } from '../contract.ts'

const checked = ['title', 'doi', 'publication_year', 'authorships[].author.display_name', 'abstract_inverted_index']
const select =
  'id,ids,doi,title,publication_year,publication_date,type,authorships,abstract_inverted_index,' +
  'primary_location,primary_topic,open_access,cited_by_count,is_retracted'
const maxPagesPerBatch = 20

export default defineConnector({
  id: 'openalex',
  source: 'OpenAlex',
  summary: 'Scholarly works in every field. A query is free text. Fetch takes OpenAlex ids, DOIs and PMID:123.',
  domain: 'literature',
  type: 'work',
  licence: 'CC0 1.0',
  cite: 'Priem J, Piwowar H, Orr R. OpenAlex: a fully-open index of scholarly works, authors, venues, institutions, and concepts (2022). arXiv:2205.01833',
  keywords: { search: 'paper article literature', fetch: 'paper article literature' },
  version: 2,
  origins: ['https://api.openalex.org'],
  rate: { perSecond: 10, throttleStatuses: [403] },
  key: { name: 'openalex', variable: 'OPENALEX_API_KEY', parameter: 'api_key' },
  filters: {
    year_from: filter.year('The first year of publication.'),
    year_to: filter.year('The last year of publication.'),
    work_type: filter
      .text('Such as article, review, preprint, book-chapter or dataset.')
      .toLowerCase()
      .regex(/^[a-z][a-z -]*$/, 'expected one type, such as "book-chapter"'),
    open_access: filter.boolean('Whether the work is free to read.'),
  },
  paging: { by: 'token', size: 100 },
  batchSize: 100,
  endpoints: {
    works: {
      url: `https://api.openalex.org/works?select=${select}`,
      required: ['results[].id'],
      expected: ['meta.count', ...checked.map((path) => `results[].${path}`)],
    },
    work: {
      url: `https://api.openalex.org/works/{id}?select=${select}`,
      required: ['id'],
      expected: checked,
      meansNone: ({ status }) => status === 404,
    },
  },
  probe: {
    query: 'Automated quantitative histology reveals vascular morphodynamics',
    id: 'W2121398592',
  },

  link: (id) => `https://openalex.org/${id}`,
  parseId,

  async search({ query, filters, size, offset, token = '*', request }) {
    const conditions = Object.entries({
      from_publication_date: filters.year_from && `${filters.year_from}-01-01`,
      to_publication_date: filters.year_to && `${filters.year_to}-12-31`,
      type: filters.work_type?.replaceAll(' ', '-'),
      is_oa: filters.open_access,
    }).flatMap(([name, value]) => (value === undefined ? [] : `${name}:${value}`))
    // A question mark that ends a word is punctuation, and OpenAlex would take it for a wildcard.
    const search = query.replace(/\?(?![\p{L}\p{N}])/gu, '') || query
    // The plain search matches the stems of words, and refuses wildcards.
    const parameter = /[*?]/.test(search) ? 'search.exact' : 'search'
    const { body } = await request('works', {
      query: { [parameter]: search, filter: conditions.join(',') || undefined, per_page: size, cursor: token },
    })
    const rows = body.all('results[]').map(toRow)
    const total = body.number('meta.count')
    // The last full page has a cursor too, and following it would spend a metered request on nothing.
    return { rows, total, next: offset + rows.length === total ? undefined : body.text('meta.next_cursor') }
  },

  async fetch({ ids, request }) {
    // A lookup of one work is free. A comma or a bar would break a filter.
    const single = ids.filter((id) => ids.length === 1 || /[,|+!]/.test(id))
    const rows = await fetchEach(single, request)
    for (const kind of ['openalex', 'doi', 'pmid']) {
      const values = ids
        .filter((id) => kindOf(id) === kind && !single.includes(id))
        .map((id) => id.replace(/^pmid:/, ''))
      if (values.length > 0) rows.push(...(await fetchBatch(`${kind}:${values.join('|')}`, request)))
    }
    return rows
  },

  // A lookup of a merged work may be redirected to the one that remains. That is not promised, and it may be a 404.
  async fetchRetired({ ids, request, warn }) {
    const works = ids.filter((id) => kindOf(id) === 'openalex')
    const rows = await fetchEach(works, request)
    if (rows.length < works.length) {
      warn('A missing OpenAlex id may be that of a work that was merged into another. Fetch it by DOI or PMID.')
    }
    return rows
  },
})

async function fetchBatch(filter: string, request: FetchRequest<'works'>['request']): Promise<Row[]> {
  const rows: Row[] = []
  // Several works may share a DOI, so a batch may run over a page.
  for (let page = 1; page <= maxPagesPerBatch; page++) {
    // Without include_xpac, a filter leaves out the datasets and repository records that a lookup finds.
    const { body } = await request('works', { query: { filter, include_xpac: true, per_page: 100, page } })
    const mergers = body.all('meta.merged_ids[]')
    const formerIdsOf = ({ id }: Row): string[] =>
      mergers.flatMap((merger) => (idIn(merger, 'merge_into_id') === id && idIn(merger, 'id')) || [])
    const works = body.all('results[]').map(toRow)
    rows.push(...works.map((row) => ({ ...row, formerIds: formerIdsOf(row) })))
    if (rows.length >= (body.number('meta.count') ?? 0)) return rows
  }
  throw new Error(`its pages did not end after ${maxPagesPerBatch}`)
}

async function fetchEach(ids: string[], request: FetchRequest<'work'>['request']): Promise<Row[]> {
  const rows: Row[] = []
  for (const id of ids) {
    const { body } = await request('work', { path: { id: kindOf(id) === 'doi' ? `doi:${id}` : id } })
    if (!body.has()) continue
    // A preprint's DOI may lead to the published work, which has another.
    const row = toRow(body)
    rows.push(row.aliases?.includes(id) ? row : { ...row, formerIds: [id] })
  }
  return rows
}

function parseId(text: string): string | undefined {
  const work = /^(?:openalex:|(?:api\.)?openalex\.org\/(?:works\/)?)?(W\d{1,12})$/i.exec(text)?.[1]
  const doi = /^(?:doi:?|(?:dx\.)?doi\.org\/)?(10\.\d{4,9}\/\S+)$/i.exec(text)?.[1]
  const pmid = /^(?:pmid:?|pubmed\.ncbi\.nlm\.nih\.gov\/)([1-9]\d{0,8})$/i.exec(text)?.[1]
  return work?.toUpperCase() ?? doi?.toLowerCase() ?? (pmid && `pmid:${pmid}`)
}

function kindOf(id: string): string {
  return id.startsWith('W') ? 'openalex' : id.startsWith('pmid:') ? 'pmid' : 'doi'
}

function idIn(place: Doc, path: string): string | undefined {
  return parseId(place.text(path)?.replace(/^https?:\/\//, '') ?? '')
}

function toRow(work: Doc): Row {
  const idAt = (path: string): string | undefined => idIn(work, path)
  return {
    id: idAt('id'),
    title: work.text('title'),
    aliases: [idAt('doi'), idAt('ids.pmid')],
    attributes: {
      authors: work
        .all('authorships[]')
        .map((each) => each.text('author.display_name') ?? each.text('raw_author_name')),
      year: work.number('publication_year'),
      venue: work.text('primary_location.source.display_name') ?? work.text('primary_location.raw_source_name'),
      cited_by_count: work.number('cited_by_count'),
      doi: idAt('doi'),
      abstract: abstractOf(work.at('abstract_inverted_index')),
      published: work.text('publication_date'),
      work_type: work.text('type'),
      topic: work.text('primary_topic.display_name'),
      pmid: idAt('ids.pmid')?.replace('pmid:', ''),
      open_access: work.boolean('open_access.is_oa'),
      open_access_url: work.text('open_access.oa_url'),
      retracted: work.boolean('is_retracted'),
    },
  }
}

/** OpenAlex sends an abstract as each word's positions. */
function abstractOf(index: Doc): string {
  const placed = Object.entries(index.value ?? {}).flatMap(([word, positions]) =>
    Array.isArray(positions) ? positions.map((position) => ({ word, position })) : [],
  )
  const words = placed.sort((a, b) => a.position - b.position).map(({ word }) => word)
  return words.join(' ')
}
