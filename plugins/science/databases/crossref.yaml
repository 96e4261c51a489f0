# yaml-language-server: $schema=../connector.schema.json
id: crossref
source: Crossref
summary: The metadata that publishers register for a DOI. A query is words, or a whole citation.
domain: literature
type: work
licence: Metadata is free to reuse; publishers may hold rights in abstracts
cite: "Hendricks G et al. Crossref: the sustainable source of community-owned scholarly metadata. Quant Sci Stud (2020). doi:10.1162/qss_a_00022"
base: https://api.crossref.org
rate: 1
contact: mailto
refused: status == 'failed' && join(' ', message[].message)
link: https://doi.org/${id}
ids: { pattern: '(?:doi:|(?:dx\.)?doi\.org/)?(10\.\d+/\S+)', case: lower }
operations:
  search:
    keywords: paper article DOI citation metadata
    input:
      year_from: { help: The first year of publication., type: integer, optional: true }
      year_to: { help: The last year of publication., type: integer, optional: true }
    request:
      url: /works
      query:
        query: ${query}
        filter: ${[concat('from-pub-date:', year_from), concat('until-pub-date:', year_to)]}
        rows: ${page.size}
        cursor: ${page.token || '*'}
    paging: { by: token, size: 200, total: message."total-results", next: message."next-cursor" }
    rows: message.items
    record: &work
      id: lower(DOI)
      title: title[0]
      fields:
        authors: map(&(name || join(' ', [given, family])), list(author))
        year: issued."date-parts"[0][0]
        journal: '"container-title"[0]'
        publisher: publisher
        work_type: type
        cited_by: '"is-referenced-by-count"'
      optional: { abstract: abstract }
    probe: { input: { query: Molecular structure of nucleic acids Watson Crick 1953 }, finds: 10.1038/171737a0 }
  fetch:
    keywords: DOI metadata
    request: { url: "/works/${id}", none: 404 }
    rows: message
    record: *work
    probe: { finds: 10.1038/171737a0 }
  references:
    summary: The reference list of a DOI, where its publisher has opened it.
    keywords: cites bibliography
    type: reference
    link: https://doi.org/${cited_doi}
    input: { doi: A DOI. }
    request: { url: "/works/${doi}", unknown: 404, none: message.DOI && !(message.reference) }
    rows: message.reference
    record:
      id: DOI || key
      title: '"article-title" || unstructured'
      optional: { cited_doi: DOI, author: author, year: number(year), journal: '"journal-title"' }
    probe: { input: { doi: 10.1371/journal.pone.0020476 }, finds: "*" }
  updates:
    summary: The retractions and corrections of a DOI.
    keywords: retracted erratum paper
    type: notice
    input: { doi: { help: A DOI., pattern: '10\.\d+/[^,\s]+' } }
    request: { url: "/works?rows=100", query: { filter: "updates:${doi}" } }
    rows: message.items
    record:
      { id: lower(DOI), title: "title[0]", fields: { kinds: '"update-to"[].type', year: 'issued."date-parts"[0][0]' } }
    probe: { input: { doi: 10.1016/S0140-6736(97)11096-0 }, finds: "*" }
