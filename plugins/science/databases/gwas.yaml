# yaml-language-server: $schema=../connector.schema.json
id: gwas
source: GWAS Catalog
summary: Genome-wide association studies. A query is the name of a trait.
domain: variants
type: study
licence: EMBL-EBI terms of use
cite: "Cerezo M et al. The NHGRI-EBI GWAS Catalog. Nucleic Acids Res (2025). doi:10.1093/nar/gkae1070"
base: https://www.ebi.ac.uk/gwas/rest/api/v2
rate: 5
link: https://www.ebi.ac.uk/gwas/studies/${study || id}
ids: { pattern: 'GCST\d+', case: upper }
operations:
  search:
    request:
      {
        url: /studies,
        query: { efo_trait: "${query}", page: "${page.index}", size: "${page.size}" },
        none: &none "page.totalElements == `0`",
      }
    paging: &paging { by: page, size: 100, total: page.totalElements }
    rows: _embedded.studies
    record: &study
      id: accession_id
      title: disease_trait
      fields: { pmid: pubmed_id, samples: initial_sample_size, traits: "efo_traits[].efo_trait" }
    probe: { input: { query: type 2 diabetes mellitus }, finds: "*" }
  fetch:
    request: { url: "/studies/${id}", none: 404 }
    record: *study
    probe: { finds: GCST010555 }
  associations:
    summary: The SNPs that GWAS have linked to a trait or a disease, or that lie at a gene, the most significant first.
    keywords: risk loci variant hit
    type: association
    input:
      trait: { help: An ontology's name for it, optional: true }
      gene: { help: A symbol., optional: true }
      rsid: { help: Such as rs7903146., optional: true }
    request:
      url: /associations?sort=p_value&direction=asc
      query:
        { efo_trait: "${trait}", mapped_gene: "${gene}", rs_id: "${rsid}", page: "${page.index}", size: "${page.size}" }
      none: *none
    paging: *paging
    rows: _embedded.associations
    record:
      id: association_id
      title: join(', ', reported_trait)
      fields:
        risk_alleles: snp_effect_allele
        # As a number, a very small one would be 0.
        p_value: concat(pvalue_mantissa, 'e', pvalue_exponent)
        traits: efo_traits[].efo_trait
        genes: mapped_genes
        study: accession_id
        pmid: pubmed_id
      optional: { risk_frequency: number(risk_frequency), beta: beta, odds_ratio: or_per_copy_num, interval: range }
    probe: { input: { gene: TCF7L2 }, finds: "*" }
  studies_of_paper:
    summary: The association studies that one paper reports.
    input: { pmid: { help: A PubMed id., pattern: '\d+' } }
    request:
      { url: /studies, query: { pubmed_id: "${pmid}", page: "${page.index}", size: "${page.size}" }, none: *none }
    paging: *paging
    rows: _embedded.studies
    record: *study
    probe: { input: { pmid: "32541925" }, finds: GCST010555 }
