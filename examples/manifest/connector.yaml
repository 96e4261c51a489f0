# yaml-language-server: $schema=connector.schema.json
id: my-connector
source: Crossref
summary: Published works. A query is words, or a whole citation.
domain: literature
type: work
licence: Metadata is free to reuse
cite: Crossref, https://www.crossref.org
base: https://api.crossref.org
rate: 1
link: https://doi.org/${id}
operations:
  search:
    request:
      url: /works
      query:
        query: ${query}
        rows: ${page.size}
        offset: ${page.offset}
    paging: { by: offset, size: 100, total: message."total-results", reach: 10000 }
    rows: message.items
    record:
      id: DOI
      title: title[0]
      fields:
        authors: author[].family
        year: issued."date-parts"[0][0]
    probe:
      input: { query: Molecular structure of nucleic acids Watson Crick 1953 }
      finds: 10.1038/171737a0
