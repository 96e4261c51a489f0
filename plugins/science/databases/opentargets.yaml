# yaml-language-server: $schema=../connector.schema.json
id: opentargets
source: Open Targets Platform
summary: Targets, diseases and drugs, with the evidence that joins them. A query is a name.
domain: drugs
type: target
licence: CC0 1.0
cite: "Buniello A et al. Open Targets Platform. Nucleic Acids Res (2025). doi:10.1093/nar/gkae1128"
base: https://api.platform.opentargets.org/api/v4
link: https://platform.opentargets.org/${entity || 'target'}/${id}
release: join('.', [data.meta.dataVersion.year, data.meta.dataVersion.month])
ids: { pattern: '(ENSG\d{11})(?:\.\d+)?', case: upper }
operations:
  search:
    request:
      url: /graphql
      graphql: "query($q: String!, $page: Pagination) { meta { dataVersion { year month } } search(queryString: $q, page: $page) { total hits { id name entity description } } }"
      variables: { q: "${query}", page: &page { index: "${page.index}", size: "${page.size}" } }
    paging: { by: page, size: 50, total: data.search.total, reach: 10000 }
    rows: data.search.hits
    record: { id: id, title: name, fields: { entity: entity, description: description } }
    probe: { input: { query: EGFR }, finds: ENSG00000146648 }
  fetch:
    keywords: tractability druggable
    request:
      url: /graphql
      graphql: "query($id: String!) { meta { dataVersion { year month } } target(ensemblId: $id) { id approvedSymbol approvedName functionDescriptions tractability { label modality value } } }"
      variables: { id: "${id}" }
      none: &none "!errors && contains(keys(data), 'target') && !(data.target)"
    rows: data.target
    record:
      id: id
      title: approvedName
      fields:
        {
          symbol: approvedSymbol,
          function: "functionDescriptions[0]",
          tractability: "tractability[?value].concat(modality, ': ', label)",
        }
    probe: { finds: ENSG00000146648 }
  diseases:
    summary: The diseases that are associated with a gene, the strongest first.
    type: disease
    link: https://platform.opentargets.org/disease/${id}
    input: &gene { gene: A symbol or an Ensembl id. }
    steps: &target
      target:
        url: /graphql
        graphql: 'query($q: String!) { search(queryString: $q, entityNames: ["target"]) { hits { id name } } }'
        variables: { q: "${gene}" }
        value: &hit data.search.hits[?id == upper($.gene) || upper(name) == upper($.gene)].id | [0]
        unknown: "data.search && !(data.search.hits[?id == upper($.gene) || upper(name) == upper($.gene)])"
    request:
      url: /graphql
      graphql: "query($id: String!, $page: Pagination) { meta { dataVersion { year month } } target(ensemblId: $id) { associatedDiseases(page: $page) { count rows { score disease { id name } datatypeScores { id score } } } } }"
      variables: { id: "${target}", page: *page }
      unknown: *none
    paging: { by: page, size: 100, total: data.target.associatedDiseases.count }
    rows: data.target.associatedDiseases.rows
    record:
      { id: disease.id, title: disease.name, fields: { score: score, evidence: "table(datatypeScores[].[id, score])" } }
    probe: { input: { gene: EGFR }, finds: "*" }
  drugs:
    summary: The drugs and clinical candidates that act on a target.
    keywords: against inhibitor approved gene
    type: drug
    link: https://platform.opentargets.org/drug/${id}
    input: *gene
    steps: *target
    request:
      url: /graphql
      graphql: "query($id: String!) { meta { dataVersion { year month } } target(ensemblId: $id) { drugAndClinicalCandidates { rows { maxClinicalStage drug { id name drugType mechanismsOfAction { rows { mechanismOfAction } } } } } } }"
      variables: { id: "${target}" }
      unknown: *none
    rows: data.target.drugAndClinicalCandidates.rows
    record:
      id: drug.id
      title: drug.name
      fields:
        {
          stage: maxClinicalStage,
          drug_type: drug.drugType,
          mechanisms: "drug.mechanismsOfAction.rows[].mechanismOfAction",
        }
    probe: { input: { gene: EGFR }, finds: CHEMBL939 }
  targets:
    summary: The genes that are associated with a disease, the strongest first.
    input: { disease: { help: Such as MONDO_0005148. search finds it by name., pattern: '[a-z]+[_:]\w+' } }
    request:
      url: /graphql
      graphql: "query($id: String!, $page: Pagination) { meta { dataVersion { year month } } disease(efoId: $id) { associatedTargets(page: $page) { count rows { score target { id approvedSymbol } } } } }"
      variables: { id: "${replace(disease, ':', '_')}", page: *page }
      unknown: "!errors && contains(keys(data), 'disease') && !(data.disease)"
    paging: { by: page, size: 100, total: data.disease.associatedTargets.count }
    rows: data.disease.associatedTargets.rows
    record: { id: target.id, title: target.approvedSymbol, fields: { score: score } }
    probe: { input: { disease: MONDO_0005148 }, finds: "*" }
