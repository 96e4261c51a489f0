# yaml-language-server: $schema=../connector.schema.json
id: hgnc
source: HGNC
summary: The approved names of human genes. A query is a symbol or words.
domain: genomics
type: gene
licence: CC0 1.0
cite: "Seal RL et al. Genenames.org: the HGNC resources in 2023. Nucleic Acids Res (2023). doi:10.1093/nar/gkac888"
base: https://rest.genenames.org
rate: 10
link: https://www.genenames.org/data/gene-symbol-report/#!/hgnc_id/${id}
ids: { pattern: 'HGNC:\d+', case: upper }
operations:
  search:
    keywords: nomenclature
    request: { url: "/search/${query}", headers: &json { accept: application/json } }
    rows: response.docs
    record: { id: hgnc_id, title: symbol }
    probe: { input: { query: TP53 }, finds: "HGNC:11998" }
  fetch:
    request: { url: "/fetch/hgnc_id/${id}", headers: *json }
    rows: response.docs
    record:
      id: hgnc_id
      title: name
      obsolete: &withdrawn status != 'Approved'
      fields:
        &gene { symbol: symbol, locus_type: locus_type, band: location, entrez: entrez_id, ensembl: ensembl_gene_id }
      optional: &names { uniprot: uniprot_ids, aliases: alias_symbol, previous_symbols: prev_symbol }
    probe: { finds: "HGNC:11998" }
  check_symbols:
    summary: The approved gene for each symbol, even one that has been renamed or is only an alias.
    keywords: outdated previous former current official
    input: { symbols: { help: Human gene symbols., type: list } }
    batch: 1
    steps:
      approved: { url: "/fetch/symbol/${symbols}", headers: *json, value: response }
      former: { url: "/fetch/prev_symbol/${symbols}", headers: *json, value: response }
    request: { url: "/fetch/alias_symbol/${symbols}", headers: *json }
    rows: response && ($.approved.docs[?status == 'Approved'] || $.former.docs || response.docs)
    record:
      id: hgnc_id
      title: name
      asked: $.symbols[0]
      fields: { <<: *gene, is_approved: "upper(symbol) == upper($.symbols[0])" }
      optional: *names
    probe: { input: { symbols: [TP53] }, finds: "HGNC:11998" }
  lookup:
    summary: The approved gene that has an id of another database.
    input:
      value: The id.
      field:
        {
          help: What it is.,
          choices: [symbol, entrez_id, ensembl_gene_id, uniprot_ids, refseq_accession, omim_id],
          default: symbol,
        }
    request: { url: "/fetch/${field}/${value}", headers: *json, unknown: response.numFound == `0` }
    rows: response.docs
    record: { id: hgnc_id, title: name, obsolete: *withdrawn, fields: *gene, optional: *names }
    probe: { input: { value: "7157", field: entrez_id }, finds: "HGNC:11998" }
