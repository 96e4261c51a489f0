# yaml-language-server: $schema=../connector.schema.json
id: cbioportal
source: cBioPortal
summary: Cancer genomics studies. A query is words in a study's name.
domain: cancer
type: study
licence: ODbL 1.0, unless a study says otherwise
cite: "Cerami E et al. The cBio Cancer Genomics Portal. Cancer Discov (2012). doi:10.1158/2159-8290.CD-12-0095"
base: https://www.cbioportal.org/api
link: https://www.cbioportal.org/study/summary?id=${study || id}
ids: { pattern: '[a-z]\w+', case: lower }
operations:
  search:
    keywords: tumour cohort TCGA
    request: { url: /studies, query: { keyword: "${query}" } }
    record: &study
      id: studyId
      title: name
      fields:
        {
          cancer_type: cancerTypeId,
          samples: allSampleCount,
          reference_genome: referenceGenome,
          description: description,
        }
      optional: { pmid: pmid }
    probe: { input: { query: MSK-IMPACT }, finds: msk_impact_2017 }
  fetch:
    request: { url: "/studies/${id}", none: 404 }
    record: *study
    probe: { finds: msk_impact_2017 }
  mutation_counts:
    summary: How many samples of a cancer study have a gene mutated.
    keywords: often frequency tumour cohort
    type: gene
    input: { gene: A symbol., study: &id A study's id. search finds it. }
    request:
      url: /mutation-data-counts/fetch
      json:
        genomicDataFilters: [{ hugoGeneSymbol: "${upper(gene)}", profileType: mutations }]
        studyViewFilter: { studyIds: ["${study}"] }
      unknown: "@ == `[]`"
    record: { id: hugoGeneSymbol, fields: { samples: "table(counts[].[lower(value), count])" } }
    probe: { input: { gene: NF1, study: msk_impact_2017 }, finds: NF1 }
  mutations:
    summary: Each mutation of a gene in the samples of a cancer study.
    keywords: somatic tumour hotspot
    type: mutation
    input: { gene: A symbol., study: *id }
    steps: { entrez: { url: "/genes/${upper(gene)}", value: entrezGeneId, unknown: 404 } }
    request:
      url: /molecular-profiles/${study}_mutations/mutations
      query: { sampleListId: "${study}_all", entrezGeneId: "${entrez}" }
    build: ${unique(body[].ncbiBuild)}
    record:
      id: concat(sampleId, ':', chr, ':', startPosition)
      title: proteinChange
      fields:
        {
          sample: sampleId,
          patient: patientId,
          kind: mutationType,
          chromosome: chr,
          start: startPosition,
          ref: referenceAllele,
          alt: variantAllele,
        }
    probe: { input: { gene: KRAS, study: msk_impact_2017 }, finds: "*" }
  samples:
    summary: The samples of a cancer study, with their patients.
    type: sample
    input: { study: *id }
    request: { url: "/studies/${study}/samples", unknown: 404 }
    record: { id: sampleId, fields: { patient: patientId, sample_type: sampleType } }
    probe: { input: { study: lgg_ucsf_2014 }, finds: P04_Pri }
