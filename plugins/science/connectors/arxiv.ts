import { type Doc, defineConnector, filter, type Row } from '../contract.ts'
import { toSearchQuery } from './arxiv-query.ts'

const pastedId =
  /^(?:arxiv:?|(?:export\.)?arxiv\.org\/(?:abs|pdf|html)\/|(?:doi:|doi\.org\/)?10\.48550\/arxiv\.)?(\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?\/\d{7})(v\d+)?(?:\.pdf| ?\[[\w.-]+\])?$/i
const orders = { relevance: 'relevance', submitted: 'submittedDate', updated: 'lastUpdatedDate' }

export default defineConnector({
  id: 'arxiv',
  source: 'arXiv',
  summary: 'Preprints. A query is words that must all match, "phrases", fields such as au:Hinton, AND, OR and ANDNOT.',
  domain: 'literature',
  type: 'preprint',
  licence: 'Metadata: CC0 1.0',
  cite: 'Cite each preprint by its arXiv id. Thank you to arXiv for use of its open access interoperability.',
  keywords: { search: 'physics computer science paper', fetch: 'physics computer science paper' },
  version: 2,
  origins: ['https://export.arxiv.org'],
  rate: { perSecond: 1 / 3, throttleStatuses: [406] },
  filters: {
    category: filter.text('Such as q-bio.BM or cs.*.'),
    year_from: filter.year('The first year of submission.'),
    year_to: filter.year('The last year of submission.'),
    sort: filter.choice('Dates sort newest first.', ['relevance', 'submitted', 'updated']),
  },
  paging: { by: 'offset', size: 500, reach: 10_000 },
  batchSize: 2000,
  endpoints: {
    query: {
      url: 'https://export.arxiv.org/api/query',
      format: 'xml',
      acceptsForm: true,
      required: ['feed.entry[].id'],
      expected: [
        'feed.totalResults',
        'feed.entry[].title',
        'feed.entry[].summary',
        'feed.entry[].author[].name',
        'feed.entry[].published',
        'feed.entry[].category[].@term',
      ],
      glitch({ body }) {
        const hasMore = (body.number('feed.totalResults') ?? 0) > (body.number('feed.startIndex') ?? 0)
        return hasMore && !body.has('feed.entry[]') ? 'an empty page where it counts more hits' : undefined
      },
    },
  },
  probe: { query: 'ti:"Heat-bath random walks with Markov bases"', id: '1605.08386v1' },

  link: (id) => `https://arxiv.org/abs/${id}`,
  parseId(text) {
    const [, id, version = ''] = pastedId.exec(text) ?? []
    // The subject class of an old id, as in math.GT/0309136, is not part of it.
    return id && `${id.replace(/\.[a-z]{2}\//i, '/')}${version}`.toLowerCase()
  },
  refusal: (body) =>
    body.text('feed.entry[].id')?.includes('/api/errors') ? body.text('feed.entry[].summary') : undefined,

  async search({ query, filters: { category, year_from, year_to, sort = 'relevance' }, size, offset, request }) {
    const years = (year_from || year_to) && `submittedDate:[${year_from ?? 1991}01010000 TO ${year_to ?? 2999}12312359]`
    const limits = [category && `cat:(${category})`, years].flatMap((limit) => limit || [])
    const search_query = toSearchQuery([query, ...limits])
    const { body } = await request('query', {
      query: { search_query, start: offset, max_results: size, sortBy: orders[sort], sortOrder: 'descending' },
    })
    return { rows: body.all('feed.entry[]').map(toRow), total: body.number('feed.totalResults') }
  },

  async fetch({ ids, request }) {
    const { body } = await request('query', { query: { id_list: ids.join(','), max_results: ids.length } })
    // An id with no version means the latest, so that one must come last.
    const version = (row: Row): number => Number(row.attributes.version)
    return body
      .all('feed.entry[]')
      .map(toRow)
      .sort((a, b) => version(a) - version(b))
  },
})

function toRow(entry: Doc): Row {
  const id = entry.text('id')?.split('/abs/')[1]
  const [unversioned, version] = id?.split(/v(?=\d+$)/) ?? []
  return {
    id,
    title: entry.text('title'),
    aliases: [unversioned],
    attributes: {
      authors: entry.texts('author[].name'),
      published: entry.text('published')?.slice(0, 10),
      primary_category: entry.text('primary_category.@term'),
      abstract: entry.text('summary'),
      categories: entry.texts('category[].@term'),
      updated: entry.text('updated')?.slice(0, 10),
      version: version && Number(version),
      doi: entry.text('doi'),
      journal_ref: entry.text('journal_ref'),
      comment: entry.text('comment'),
      pdf_url: `https://arxiv.org/pdf/${id}`,
    },
  }
}
