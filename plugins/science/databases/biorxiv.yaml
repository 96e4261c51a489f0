# yaml-language-server: $schema=../connector.schema.json
id: biorxiv
source: bioRxiv and medRxiv
summary: Preprints in biology and medicine, by DOI or date. To search their text, use europepmc with SRC:PPR.
domain: literature
type: preprint
licence: Authors hold the rights; each record has its licence
cite: "Sever R et al. bioRxiv: the preprint server for biology (2019). doi:10.1101/833400"
base: https://api.biorxiv.org
link: https://doi.org/${id}
ids: { pattern: '(?:doi:|doi\.org/|(?:bio|med)rxiv\.org/content/)?(10\.(?:1101|64898)/[\d.]*\d)(?:v\d+\S*)?' }
operations:
  fetch:
    # The two servers share their DOIs' prefix, and neither answers for the other.
    steps:
      server:
        url: /details/biorxiv/${split(id, '/')}
        value: &server "collection ? 'biorxiv' : 'medrxiv'"
    request:
      url: /details/${server}/${split(id, '/')}
      none: &nothing match(messages[0].status, '^no (posts|articles) found')
    # Each version is a row, and the last is the newest.
    rows: collection[-1:]
    record: &preprint
      id: doi
      title: title
      fields:
        {
          authors: "split(authors, ';')",
          date: date,
          version: number(version),
          category: category,
          licence: license,
          abstract: abstract,
        }
      optional: { published_as: "published != 'NA' ? published : null" }
    probe: { finds: 10.1101/833400 }
  posted:
    summary: The preprints that were posted between two dates, with a record for each version.
    keywords: new recent latest week
    input:
      start: { help: "The first day, as 2024-01-31.", pattern: &day '\d{4}-\d\d-\d\d' }
      end: { help: The last day., pattern: *day }
      category: { help: Such as cell biology., optional: true }
      server: { help: The server., choices: [biorxiv, medrxiv], default: biorxiv }
    request:
      { url: "/details/${server}/${start}/${end}/${page.offset}", query: { category: "${category}" }, none: *nothing }
    paging: { by: offset, size: 100, total: "messages[0].total" }
    rows: collection
    record: *preprint
    probe: { input: { start: "2020-01-01", end: "2020-01-02" }, finds: "*" }
  versions:
    summary: Every version of a preprint, on either server.
    keywords: medRxiv revision
    input: &one { doi: The preprint's DOI. }
    steps: { server: &find { url: "/details/biorxiv/${split(doi, '/')}", value: *server } }
    request: &details { url: "/details/${server}/${split(doi, '/')}", unknown: *nothing }
    rows: collection
    record: *preprint
    probe: { input: { doi: 10.1101/833400 }, finds: 10.1101/833400 }
  published:
    summary: The journal article that a preprint was published as.
    type: article
    input: *one
    steps: { server: *find, known: { <<: *details, value: collection } }
    request: { url: "/pubs/${server}/${split(doi, '/')}", none: *nothing }
    rows: collection
    record:
      {
        id: published_doi,
        title: preprint_title,
        fields: { journal: published_journal, date: published_date, preprint: preprint_doi },
      }
    probe: { input: { doi: 10.1101/001768 }, finds: "*" }
