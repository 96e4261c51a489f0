import { type Doc, defineConnector, filter, type Row } from '../contract.ts'
import { esearch, esearchEndpoint, eutils, utility } from './eutils.ts'

const article = 'PubmedArticleSet.PubmedArticle[].MedlineCitation.Article'

export default defineConnector({
  ...eutils,
  id: 'pubmed',
  source: 'PubMed',
  summary: 'Biomedical articles, with abstracts. A query is words, or PubMed syntax such as asthma[mesh].',
  domain: 'literature',
  type: 'article',
  licence: 'Public domain; publishers may hold rights in abstracts',
  cite: 'Courtesy of the U.S. National Library of Medicine. Cite each article itself.',
  keywords: { search: 'paper literature abstract', fetch: 'paper literature abstract' },
  version: 2,
  filters: {
    year_from: filter.year('The first year of publication.'),
    year_to: filter.year('The last year of publication.'),
    publication_type: filter.text('Such as review or randomized controlled trial.'),
    sort: filter.choice('Dates sort newest first.', ['relevance', 'date']),
  },
  paging: { by: 'offset', size: 500, reach: 9999 },
  // NCBI allows 10,000, but that many articles would be far over the size limit of a response.
  batchSize: 1000,
  endpoints: {
    search: esearchEndpoint('pubmed'),
    articles: {
      ...utility('efetch', 'pubmed', 'xml'),
      // Articles and books both hold their PMID two levels down.
      required: ['PubmedArticleSet.*.*.PMID'],
      expected: [
        `${article}.ArticleTitle`,
        `${article}.Abstract.AbstractText`,
        `${article}.AuthorList.Author[].LastName`,
        `${article}.Journal.Title`,
        `${article}.Journal.JournalIssue.PubDate`,
      ],
    },
  },
  probe: { query: 'The mechanism of action of aspirin AND Vane JR[au] AND 2003[dp]', id: '14592543' },

  link: (id) => `https://pubmed.ncbi.nlm.nih.gov/${id}/`,
  parseId: (text) =>
    /^(?:(?:pmid|pubmed):?|pubmed\.ncbi\.nlm\.nih\.gov\/|ncbi\.nlm\.nih\.gov\/pubmed\/)?([1-9]\d{0,8})$/i.exec(
      text,
    )?.[1],

  search(asked) {
    const { year_from, year_to, publication_type, sort } = asked.filters
    const years = (year_from ?? year_to) !== undefined && `${year_from ?? 1000}:${year_to ?? 3000}[dp]`
    const conditions = [years, publication_type && `"${publication_type}"[pt]`]
    return esearch(asked, conditions, sort === 'date' ? 'pub_date' : 'relevance')
  },

  async fetch({ ids, request }) {
    const { body } = await request('articles', { query: { id: ids.join(',') } })
    return body.all('PubmedArticleSet.*').map(toRow)
  },
})

function toRow(entry: Doc): Row {
  const work = entry.at(entry.has('BookDocument') ? 'BookDocument' : 'MedlineCitation.Article')
  const issue = work.at(work.has('Book') ? 'Book' : 'Journal.JournalIssue')
  const date = issue.text('PubDate.Year') ?? issue.text('PubDate.MedlineDate')
  const types = [...work.texts('PublicationTypeList.PublicationType[]'), ...work.texts('PublicationType[]')]
  const otherIds = entry.all('*.ArticleIdList.ArticleId[]')
  const otherId = (type: string): string | undefined => otherIds.find((id) => id.text('@IdType') === type)?.text()
  const authors = work.all(work.has('ArticleTitle') ? 'AuthorList.Author[]' : 'Book.AuthorList.Author[]')
  return {
    id: entry.text('*.PMID'),
    title: work.text('ArticleTitle') ?? work.text('VernacularTitle') ?? work.text('Book.BookTitle'),
    attributes: {
      authors: authors.map(nameOf),
      year: Number(/\d{4}/.exec(date ?? '')?.[0]) || undefined,
      journal: work.text('Journal.Title'),
      book: work.text('Book.BookTitle'),
      doi: otherId('doi'),
      abstract: work.all('Abstract.AbstractText[]').map(sectionOf).join('\n'),
      pmcid: otherId('pmc'),
      volume: issue.text('Volume'),
      issue: issue.text('Issue'),
      pages: work.text('Pagination.MedlinePgn'),
      publication_types: types,
      mesh_terms: entry.texts('MedlineCitation.MeshHeadingList.MeshHeading[].DescriptorName'),
      keywords: entry.texts('*.KeywordList.Keyword[]'),
      retracted: types.includes('Retracted Publication'),
    },
  }
}

function nameOf(author: Doc): string {
  return author.text('CollectiveName') ?? [...author.texts('ForeName'), ...author.texts('LastName')].join(' ')
}

function sectionOf(section: Doc): string {
  const label = section.text('@Label')
  return [...(label && label !== 'UNLABELLED' ? [label] : []), section.text()].join(': ')
}
