# yaml-language-server: $schema=../connector.schema.json
id: zenodo
source: Zenodo
summary: Deposited data sets, software and papers. A query is words, or Elasticsearch syntax.
domain: repositories
type: record
licence: Metadata is CC0 1.0; each record has its own licence
cite: "European Organization for Nuclear Research and OpenAIRE. Zenodo (2013). doi:10.25495/7GXK-RD71"
base: https://zenodo.org/api
rate: 0.5
link: https://zenodo.org/records/${record || id}
ids: { pattern: '(?:(?:doi\.org/|doi:)?10\.5281/zenodo\.)?([1-9]\d{0,11})' }
operations:
  search:
    keywords: dataset deposit archive
    input:
      { kind: { help: Only this., choices: [dataset, software, publication, poster, presentation], optional: true } }
    request:
      {
        url: "/records?sort=bestmatch",
        query: { q: "${query}", type: "${kind}", page: "${page.number}", size: "${page.size}" },
      }
    paging: &paging { by: page, size: 25, total: hits.total, reach: 10000 }
    rows: hits.hits
    record: &record
      id: id
      title: metadata.title
      # It names all the versions of a record, and leads to the newest.
      aliases: conceptrecid
      fields:
        doi: doi
        creators: metadata.creators[].name
        date: metadata.publication_date
        kind: metadata.resource_type.type
        licence: metadata.license.id
        description: metadata.description
      optional: { version: metadata.version }
    probe: { input: { query: "recid:8173303" }, finds: "8173303" }
  fetch:
    request: { url: "/records/${id}", none: 404 }
    record: *record
    probe: { finds: "8173303" }
  files:
    summary: The files of a record, with their sizes, checksums and addresses. web_download fetches one.
    type: file
    input: &one { record: { help: The record's number., pattern: '\d+' } }
    request: { url: "/records/${record}", unknown: 404 }
    rows: files
    record: { id: key, fields: { bytes: size, checksum: checksum, download_url: links.self } }
    probe: { input: { record: "8173303" }, finds: "*" }
  versions:
    summary: Every version of a record.
    link: https://zenodo.org/records/${id}
    input: *one
    request:
      { url: "/records/${record}/versions", query: { page: "${page.number}", size: "${page.size}" }, unknown: 404 }
    paging: *paging
    rows: hits.hits
    record: *record
    probe: { input: { record: "8173303" }, finds: "8173303" }
