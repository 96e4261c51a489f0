# yaml-language-server: $schema=../connector.schema.json
id: gtex
source: GTEx Portal
summary: Gene expression and its genetic regulation in human tissues. A query is the start of a gene's symbol.
domain: expression
type: gene
licence: Open-access data is free to reuse with credit
cite: "GTEx Consortium. The GTEx Consortium atlas of genetic regulatory effects across human tissues. Science (2020). doi:10.1126/science.aaz1776"
base: https://gtexportal.org/api/v2
refused: detail[0].msg || detail
release: data[0].datasetId
link: https://gtexportal.org/home/gene/${symbol || gene}
operations:
  search:
    request:
      {
        url: /reference/geneSearch,
        query: { geneId: "${query}", gencodeVersion: v26, page: "${page.index}", itemsPerPage: "${page.size}" },
      }
    paging: &paging { by: page, size: 250, total: paging_info.totalNumberOfItems }
    rows: data
    build: ${body.data[0].genomeBuild}
    record:
      id: gencodeId
      title: description
      fields:
        { symbol: geneSymbol, gene_type: geneType, chromosome: chromosome, start: start, end: end, strand: strand }
    probe: { input: { query: EGFR }, finds: "*" }
  expression:
    summary: The median expression of a gene in each tissue, in TPM.
    keywords: expressed organ RNA
    type: expression
    input: { gene: &gene A symbol or an Ensembl id. }
    # A query by any other id than that of the data set's own GENCODE release comes back empty.
    steps: &gencode
      gencode:
        url: /reference/gene
        query: { geneId: "${gene}", gencodeVersion: v26 }
        value: data[0].gencodeId
        unknown: data == `[]`
    request:
      {
        url: "/expression/medianGeneExpression?datasetId=gtex_v8&itemsPerPage=1000",
        query: { gencodeId: "${gencode}" },
      }
    rows: data
    record:
      { id: tissueSiteDetailId, fields: { median: median, unit: unit, symbol: geneSymbol, gencode_id: gencodeId } }
    probe: { input: { gene: EGFR }, finds: Liver }
  eqtls:
    summary: The significant eQTLs of a gene, which are the variants that go with its expression in a tissue.
    type: eqtl
    input: { gene: *gene, tissue: { help: Such as Liver or Whole_Blood., optional: true } }
    steps: *gencode
    request:
      url: /association/singleTissueEqtl?datasetId=gtex_v8
      query:
        {
          gencodeId: "${gencode}",
          tissueSiteDetailId: "${tissue}",
          page: "${page.index}",
          itemsPerPage: "${page.size}",
        }
    paging: *paging
    rows: data
    build: GRCh38
    record:
      {
        id: variantId,
        fields: { rsid: snpId, tissue: tissueSiteDetailId, p_value: pValue, effect_size: nes, symbol: geneSymbol },
      }
    probe: { input: { gene: ERAP2, tissue: Liver }, finds: "*" }
  tissues:
    summary: The tissues that GTEx sampled, with their ids.
    type: tissue
    link: https://gtexportal.org/home/tissue/${id}
    request: { url: "/dataset/tissueSiteDetail?datasetId=gtex_v8&itemsPerPage=1000" }
    rows: data
    record: { id: tissueSiteDetailId, title: tissueSiteDetail, fields: { ontology_id: ontologyId } }
    probe: { finds: Liver }
