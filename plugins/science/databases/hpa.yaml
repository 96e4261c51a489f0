# yaml-language-server: $schema=../connector.schema.json
id: hpa
source: Human Protein Atlas
summary: Where human proteins are found, in tissues and within cells. A query is a gene's symbol, or words.
domain: expression
type: gene
licence: CC BY-SA
cite: "Uhlén M et al. Tissue-based map of the human proteome. Science (2015). doi:10.1126/science.1260419"
base: https://www.proteinatlas.org
link: https://www.proteinatlas.org/${ensembl || id}
ids: { pattern: '(ENSG\d{11})(?:\.\d+|-[\w-]+)?', case: upper }
operations:
  search:
    request:
      { url: &search "/api/search_download.php?format=json&compress=no&columns=g,eg,gd", query: { search: "${query}" } }
    record: { id: Ensembl, title: '"Gene description"', fields: { symbol: Gene } }
    probe: { input: { query: TP53 }, finds: ENSG00000141510 }
  fetch:
    request: { url: "/${id}.json", none: 404 }
    record:
      id: Ensembl
      title: '"Gene description"'
      fields:
        {
          symbol: Gene,
          uniprot: Uniprot,
          classes: '"Protein class"',
          evidence: Evidence,
          specificity: '"RNA tissue specificity"',
        }
      optional: { diseases: '"Disease involvement"' }
    probe: { finds: ENSG00000141510 }
  expression:
    summary: How specific a gene's expression is to tissues and cell types, with its level in those where it is raised.
    keywords: expressed enriched marker
    input: &gene { gene: A symbol or an Ensembl id. }
    steps: &ensembl
      ensembl:
        url: *search
        query: { search: "${gene}" }
        value: "[?upper(Gene) == upper($.gene) || Ensembl == upper($.gene)].Ensembl | [0]"
        unknown: "[?upper(Gene) == upper($.gene) || Ensembl == upper($.gene)] == `[]`"
    request: &one { url: "/${ensembl}.json", unknown: 404 }
    record:
      id: Ensembl
      title: Gene
      fields:
        {
          specificity: '"RNA tissue specificity"',
          distribution: '"RNA tissue distribution"',
          cell_type_specificity: '"RNA single cell type specificity"',
        }
      optional: { tissue_ntpm: '"RNA tissue specific nTPM"', cell_type_ncpm: '"RNA single cell type specific nCPM"' }
    probe: { input: { gene: TP53 }, finds: ENSG00000141510 }
  location:
    summary: Where in the cell a protein is located, by immunofluorescence.
    keywords: subcellular localisation localization organelle
    input: *gene
    steps: *ensembl
    request: *one
    record:
      id: Ensembl
      title: Gene
      fields: { main: '"Subcellular main location"', reliability: '"Reliability (IF)"' }
      optional: { additional: '"Subcellular additional location"' }
    probe: { input: { gene: TP53 }, finds: ENSG00000141510 }
