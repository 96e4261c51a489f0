# Further operations for ../connectors/openalex.ts.
id: openalex
base: https://api.openalex.org
operations:
  citations:
    summary: The works that have cited an article.
    keywords: citing paper
    input: &work { work: "An OpenAlex id, a DOI, or pmid:NUMBER." }
    steps: &found
      found:
        url: "/works/${starts_with(work, '10.') ? concat('doi:', work) : work}?select=id"
        value: match(id, 'W\d+')
        unknown: $.status == `404`
    request:
      url: &works /works?select=id,display_name,doi,publication_year,cited_by_count,authorships
      query: { filter: "cites:${found}", per_page: "${page.size}", cursor: "${page.token || '*'}" }
    paging: &paging { by: token, size: 100, total: meta.count, next: meta.next_cursor }
    rows: results
    record: &record
      id: match(id, 'W\d+')
      title: display_name
      fields: { year: publication_year, cited_by: cited_by_count, authors: "authorships[].author.display_name" }
      optional: { doi: "match(doi, '10\\..*')" }
    probe: { input: { work: 10.7717/peerj.4375 }, finds: "*" }
  references:
    summary: The works that an article cites.
    keywords: reference list bibliography
    input: *work
    steps: *found
    request:
      { url: *works, query: { filter: "cited_by:${found}", per_page: "${page.size}", cursor: "${page.token || '*'}" } }
    paging: *paging
    rows: results
    record: *record
    probe: { input: { work: 10.7717/peerj.4375 }, finds: "*" }
