# yaml-language-server: $schema=../connector.schema.json
id: ols
source: Ontology Lookup Service
summary: Terms of ontologies of diseases, phenotypes, cells, anatomy and more. A query is a term's name.
domain: ontologies
type: term
licence: Each ontology has its own
cite: "McLaughlin J et al. OLS4: a new Ontology Lookup Service. Bioinformatics (2025). doi:10.1093/bioinformatics/btaf279"
base: https://www.ebi.ac.uk/ols4/api
rate: 5
link: https://www.ebi.ac.uk/ols4/ontologies/${ontology}/classes?obo_id=${id}
ids: { pattern: '[a-z]+:\w+' }
operations:
  search:
    keywords: MONDO HPO EFO UBERON
    input: { ontologies: { help: Such as mondo or hp., type: list, optional: true } }
    request:
      {
        url: "/search?groupField=iri",
        query: { q: "${query}", ontology: "${ontologies}", start: "${page.offset}", rows: "${page.size}" },
      }
    paging: { by: offset, size: 200, total: response.numFound }
    rows: response.docs
    record: &term
      id: obo_id || short_form
      title: label
      obsolete: is_obsolete && (term_replaced_by || `true`)
      fields: { ontology: ontology_name, iri: iri }
      optional: { definition: "description[0]", synonyms: exact_synonyms || synonyms }
    probe: { input: { query: type 2 diabetes mellitus, ontologies: [mondo] }, finds: "MONDO:0005148" }
  fetch:
    request:
      {
        url: "/ontologies/${lower(split(id, ':')[0])}/terms",
        query: { obo_id: "${id}" },
        none: &none "$.status == `404` || page.totalElements == `0`",
      }
    rows: _embedded.terms
    record: *term
    probe: { finds: "MONDO:0005148" }
  children:
    summary: The terms directly below one, such as the subtypes of a disease.
    input: &one { term: { help: "Such as GO:0085035.", pattern: '[a-z]+:\w+' } }
    # An IRI in a path has to be encoded twice.
    steps: &iri
      iri:
        url: /ontologies/${lower(split(term, ':')[0])}/terms
        query: { obo_id: "${term}" }
        value: encode(_embedded.terms[0].iri)
        unknown: *none
    request:
      {
        url: "/ontologies/${lower(split(term, ':')[0])}/terms/${iri}/children",
        query: &page { page: "${page.index}", size: "${page.size}" },
        none: &leaf "page.totalElements == `0`",
      }
    paging: &paging { by: page, size: 200, total: page.totalElements }
    rows: _embedded.terms
    record: *term
    probe: { input: { term: "GO:0085035" }, finds: "*" }
  ancestors:
    summary: All the terms above one.
    keywords: parents broader
    input: *one
    steps: *iri
    request: { url: "/ontologies/${lower(split(term, ':')[0])}/terms/${iri}/ancestors", query: *page, none: *leaf }
    paging: *paging
    rows: _embedded.terms
    record: *term
    probe: { input: { term: "GO:0085035" }, finds: "*" }
