# yaml-language-server: $schema=../connector.schema.json
id: quickgo
source: QuickGO
summary: Gene Ontology terms, and the proteins that they annotate. A query is words in a term's name.
domain: ontologies
type: term
licence: CC BY 4.0
cite: "Binns D et al. QuickGO: a web-based tool for Gene Ontology searching. Bioinformatics (2009). doi:10.1093/bioinformatics/btp536"
base: https://www.ebi.ac.uk/QuickGO/services
rate: 5
refused: join(' ', messages)
link: https://www.ebi.ac.uk/QuickGO/term/${go_id || id}
ids: { pattern: 'GO:\d{7}', case: upper }
operations:
  search:
    keywords: GO
    request: { url: /ontology/go/search, query: { query: "${query}", limit: "${page.size}", page: "${page.number}" } }
    paging: &paging { by: page, size: 100, total: numberOfHits, reach: 2500 }
    rows: results
    record: &term
      id: id
      title: name
      former_ids: secondaryIds
      obsolete: isObsolete
      fields: { aspect: aspect, definition: definition.text }
    probe: { input: { query: apoptosome }, finds: "GO:0043293" }
  fetch:
    keywords: GO
    batch: 100
    request: { url: "/ontology/go/terms/${join(',', ids)}", headers: &json { accept: application/json } }
    rows: results
    record: *term
    probe: { finds: "GO:0043293" }
  annotations:
    summary: The GO terms that are annotated to a protein, for its function, process and component.
    type: annotation
    input:
      accession: A UniProt accession.
      aspect:
        { help: Only this., choices: [molecular_function, biological_process, cellular_component], optional: true }
    request:
      url: /annotation/search?includeFields=goName,taxonName
      query: { geneProductId: "${accession}", aspect: "${aspect}", limit: "${page.size}", page: "${page.number}" }
      headers: *json
    paging: *paging
    rows: results
    record:
      id: goId
      title: goName
      fields:
        &evidence {
          qualifier: qualifier,
          evidence: goEvidence,
          reference: reference,
          assigned_by: assignedBy,
          aspect: goAspect,
        }
    probe: { input: { accession: P93024 }, finds: "GO:0009733" }
  gene_products:
    summary: The genes that are annotated with a GO term, or with one below it.
    type: annotation
    input:
      {
        term: { help: "Such as GO:0043293.", pattern: 'GO:\d{7}' },
        species: { help: An NCBI taxon id., type: integer, default: 9606 },
      }
    request:
      url: /annotation/search?goUsage=descendants
      query: { goId: "${upper(term)}", taxonId: "${species}", limit: "${page.size}", page: "${page.number}" }
      headers: *json
    paging: *paging
    rows: results
    record: { id: geneProductId, title: symbol, fields: { <<: *evidence, go_id: goId } }
    probe: { input: { term: "GO:0043293" }, finds: "*" }
