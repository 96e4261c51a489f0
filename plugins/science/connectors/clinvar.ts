import { type Doc, defineConnector, filter, type Row } from '../contract.ts'
import { esearch, esearchEndpoint, eutils, utility } from './eutils.ts'

/** A variant may be classified in any of three ways. The first that it has is the one that leads its record. */
const kinds = ['germline', 'oncogenicity', 'clinical_impact']
const properties = {
  pathogenic: 'pathogenic',
  'likely pathogenic': 'likely pathogenic',
  'uncertain significance': 'vus',
  'likely benign': 'likely benign',
  benign: 'benign',
  conflicting: 'has conflicts',
}
const pastedId =
  /^(?:clinvar:|variation ?id:?|ncbi\.nlm\.nih\.gov\/clinvar\/variation\/)?(?:VCV0*([1-9]\d{0,8})(?:\.\d+)?|([1-9]\d{0,8}))$/i

export default defineConnector({
  ...eutils,
  id: 'clinvar',
  source: 'ClinVar',
  summary: 'Human variants and their clinical classifications. A query is a gene, rsID, HGVS name or condition.',
  domain: 'genomics',
  type: 'variant',
  licence: 'Public domain',
  cite: 'Landrum MJ et al. ClinVar: improving access to variant interpretations and supporting evidence. Nucleic Acids Res (2018). doi:10.1093/nar/gkx1153',
  keywords: {
    search: 'pathogenic pathogenicity benign clinical significance',
    fetch: 'pathogenic benign clinical significance',
  },
  version: 2,
  filters: {
    gene: filter.text('A gene symbol.'),
    classification: filter.choice('The germline one.', Object.keys(properties) as (keyof typeof properties)[]),
    consequence: filter.text('Such as missense variant.'),
  },
  paging: { by: 'offset', size: 500 },
  batchSize: 500,
  endpoints: {
    search: esearchEndpoint('clinvar'),
    summaries: {
      ...utility('esummary', 'clinvar', 'json'),
      required: ['result.*.uid'],
      expected: [
        'result.*.title',
        'result.*.genes[].symbol',
        'result.*.germline_classification.description',
        'result.*.germline_classification.review_status',
        'result.*.oncogenicity_classification',
        'result.*.clinical_impact_classification',
        'result.*.variation_set[].variation_loc[].start',
      ],
    },
  },
  probe: { query: 'rs28897672', id: '17661' },

  link: (id) => `https://www.ncbi.nlm.nih.gov/clinvar/variation/${id}/`,
  parseId: (text) => pastedId.exec(text)?.slice(1).find(Boolean),
  versionedId(text) {
    const [, id, version] = /VCV(\d+)\.(\d+)$/i.exec(text) ?? []
    return id && `VCV${String(Number(id)).padStart(9, '0')}.${Number(version)}`
  },

  search(asked) {
    const { gene, classification, consequence } = asked.filters
    return esearch(asked, [
      gene && `"${gene}"[gene]`,
      classification && `"clinsig ${properties[classification]}"[Properties]`,
      consequence && `"${consequence}"[Molecular consequence]`,
    ])
  },

  async fetch({ ids, request }) {
    const { body } = await request('summaries', { query: { id: ids.join(',') } })
    // Beside the summaries lie the list of their ids, and an error for each id that has none.
    return body
      .all('result.*')
      .filter((summary) => !Array.isArray(summary.value) && !summary.has('error'))
      .map(toRow)
  },
})

function toRow(variant: Doc): Row {
  const classifications = kinds.flatMap((kind) => classificationOf(variant.at(`${kind}_classification`), kind))
  const status = variant.text('record_status')
  const places = variant.all('variation_set[].variation_loc[]')
  const snps = variant.all('variation_set[].variation_xrefs[]').filter((link) => link.text('db_source') === 'dbSNP')
  return {
    id: variant.text('uid'),
    versionedId: /^.*\.\d+$/.exec(variant.text('accession_version') ?? '')?.[0],
    title: variant.text('title'),
    obsolete: status && status !== 'current' ? { reason: status } : undefined,
    attributes: {
      genes: variant.texts('genes[].symbol'),
      ...classifications[0],
      classifications,
      accession: variant.text('accession_version') ?? variant.text('accession'),
      variant_type: variant.text('obj_type'),
      consequences: variant.texts('molecular_consequence_list[]'),
      protein_change: variant.text('protein_change'),
      rsids: snps.map((link) => `rs${link.text('db_id')}`),
      spdi: variant.texts('variation_set[].canonical_spdi'),
      locations: places.map((place) => ({
        assembly: place.text('assembly_name'),
        chromosome: place.text('chr'),
        start: place.number('start'),
        end: place.number('stop'),
      })),
    },
  }
}

function classificationOf(verdict: Doc, kind: string): object[] {
  if (!verdict.has('description')) return []
  return [
    {
      classification: verdict.text('description'),
      classification_type: kind,
      review_status: verdict.text('review_status'),
      conditions: verdict.texts('trait_set[].trait_name'),
      // The year 1 stands for "never".
      last_evaluated: /^\d{4}\/\d\d\/\d\d/.exec(verdict.text('last_evaluated') ?? '')?.[0].replaceAll('/', '-'),
    },
  ]
}
