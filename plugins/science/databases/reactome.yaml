# yaml-language-server: $schema=../connector.schema.json
id: reactome
source: Reactome
summary: Curated biological pathways and reactions. A query is words.
domain: pathways
type: pathway
licence: CC0 1.0
cite: "Milacic M et al. The Reactome Pathway Knowledgebase 2024. Nucleic Acids Res (2024). doi:10.1093/nar/gkad1025"
base: https://reactome.org
rate: 5
refused: code && join(' ', messages)
link: https://reactome.org/content/detail/${id}
ids: { pattern: '(R-[A-Z]{3}-\d+)(?:\.\d+)?', case: upper }
operations:
  search:
    input: { species: &species { help: A scientific name., default: Homo sapiens } }
    request:
      url: /ContentService/search/query?types=Pathway&cluster=true
      query: { query: "${query}", species: "${species}", Start row: "${page.offset}", rows: "${page.size}" }
      none: &none code == `404`
    paging: { by: offset, size: 100, total: numberOfMatches }
    rows: results[].entries[]
    record: { id: stId, title: name, optional: { summary: summation } }
    probe: { input: { query: M Phase }, finds: R-HSA-68886 }
  fetch:
    request: { url: "/ContentService/data/query/${id}", none: *none }
    record:
      id: stId
      title: displayName
      fields: { species: speciesName, kind: schemaClass, summary: "summation[0].text" }
      optional: { events: "hasEvent[].stId" }
    probe: { finds: R-HSA-68886 }
  pathways:
    summary: The pathways that a protein takes part in.
    keywords: gene involved
    input: { accession: A UniProt accession. }
    request: { url: "/ContentService/data/mapping/UniProt/${upper(accession)}/pathways", unknown: *none }
    record: { id: stId, title: displayName, fields: { species: speciesName, is_disease: isInDisease } }
    probe: { input: { accession: P04637 }, finds: "*" }
  participants:
    summary: The proteins and small molecules in a pathway.
    keywords: members genes
    type: molecule
    link: https://reactome.org/content/query?q=${id}
    input: { pathway: Such as R-HSA-68886. }
    request: { url: "/ContentService/data/participants/${upper(pathway)}/referenceEntities", unknown: *none }
    record: { id: identifier, title: displayName, fields: { database: databaseName }, optional: { genes: geneName } }
    probe: { input: { pathway: R-HSA-69541 }, finds: P04637 }
  enrich:
    summary: The pathways that are over-represented in a list of genes, with human ones standing for other species'.
    keywords: enrichment enriched
    input: { genes: { help: Symbols or accessions., type: list } }
    steps:
      token:
        {
          url: "/AnalysisService/identifiers/projection?pageSize=1&page=1",
          text: "${genes}",
          value: "replace(summary.token, '%3D', '=')",
        }
      unfound: { url: "/AnalysisService/token/${token}/notFound", value: "{rows: @}" }
    request:
      {
        url: "/AnalysisService/token/${token}?sortBy=ENTITIES_PVALUE&order=ASC",
        query: { page: "${page.number}", pageSize: "${page.size}" },
      }
    paging: { by: page, size: 500, total: pathwaysFound }
    rows: pathways
    unmapped: $.unfound.rows[].id
    record:
      {
        id: stId,
        title: name,
        fields: { p_value: entities.pValue, fdr: entities.fdr, found: entities.found, size: entities.total },
      }
    probe: { input: { genes: [TP53, MDM2, ATM, CHEK2] }, finds: R-HSA-69541 }
