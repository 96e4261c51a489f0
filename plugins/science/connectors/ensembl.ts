import { type Doc, defineConnector, filter, type Row } from '../contract.ts'
import { sequenceDownload } from './ensembl-sequence.ts'

const api = 'https://rest.ensembl.org'
// Without these, Ensembl answers with a web page.
const headers = { accept: 'application/json', 'content-type': 'application/json' }
const stableId = /^(?:ensembl:|ensembl\.org\/id\/)?(ENS[A-Z]{1,8}\d{11})((?:\.\d+)?(?:_PAR_Y)?)$/i

export default defineConnector({
  id: 'ensembl',
  source: 'Ensembl',
  summary:
    'Genes, transcripts and their coordinates. A query is one gene symbol or synonym, not free text. ' +
    'The FASTA of a transcript is its cDNA, and that of a gene is genomic.',
  domain: 'genomics',
  type: 'genomic_feature',
  licence: 'No restrictions',
  cite: 'Dyer SC et al. Ensembl 2025. Nucleic Acids Res (2025). doi:10.1093/nar/gkae1071',
  keywords: { search: 'gene coordinates transcript', fetch: 'gene coordinates transcript' },
  version: 2,
  origins: [api],
  rate: { perSecond: 15 },
  filters: { species: filter.text('Such as mus_musculus or mouse. Default: homo_sapiens.') },
  paging: { by: 'none' },
  batchSize: 1000,
  endpoints: {
    search: { url: `${api}/xrefs/symbol/{species}/{symbol}?object_type=gene`, headers, required: ['[].id'] },
    lookup: {
      url: `${api}/lookup/id`,
      headers,
      required: ['*.id'],
      expected: ['display_name', 'biotype', 'seq_region_name', 'start', 'end', 'strand', 'assembly_name'].map(
        (field) => `*.${field}`,
      ),
    },
    archive: { url: `${api}/archive/id`, headers, required: ['[].id'], expected: ['[].release'] },
  },
  downloads: {
    fasta: sequenceDownload(),
    cdna: sequenceDownload('cdna'),
    cds: sequenceDownload('cds'),
    protein: sequenceDownload('protein'),
    genomic: sequenceDownload('genomic'),
  },
  probe: { query: 'TP53', id: 'ENSG00000141510', retiredId: 'ENSG00000005955' },

  link: (id) => `https://www.ensembl.org/id/${encodeURIComponent(id)}`,
  parseId(text) {
    const stable = stableId.exec(text)?.[1] ?? /^(LRG_\d+|Y[A-P][LR]\d{3}[CW](?:-[A-Z])?)$/i.exec(text)?.[1]
    // Other species bring ids of their own, such as FBgn0003996, in which a dot is no version.
    return stable?.toUpperCase() ?? /^(?=(?:\D*\d){4})[a-z][\w.-]{3,60}$/i.exec(text)?.[0]
  },
  // GENCODE's _PAR_Y is the copy on chromosome Y, and the plain id is the one on X.
  versionedId(text) {
    const [, id, suffix] = stableId.exec(text) ?? []
    return suffix ? `${id}${suffix}`.toUpperCase() : undefined
  },
  refusal: (body) => body.text('error'),

  async search({ query, filters: { species = 'homo_sapiens' }, request }) {
    const id = stableId.exec(query)?.[1]?.toUpperCase()
    if (id) return { rows: (await request('lookup', { json: { ids: [id] } })).body.all('*').map(toRow) }
    const path = { species: species.toLowerCase().replace(/\s+/g, '_'), symbol: query }
    const { body } = await request('search', { path })
    return { ids: body.all('[]').map((hit) => hit.text('id')) }
  },

  async fetch({ ids, request }) {
    return (await request('lookup', { json: { ids } })).body.all('*').map(toRow)
  },

  async fetchRetired({ ids, request }) {
    const { body } = await request('archive', { json: { id: ids } })
    const retired = body.all('[]').filter((entry) => entry.text('is_current') !== '1')
    return retired.map((entry) => ({
      id: entry.text('id'),
      versionedId: entry.text('latest'),
      title: undefined,
      obsolete: { reason: 'retired', replacedBy: entry.texts('possible_replacement[].stable_id') },
      attributes: { last_release: entry.number('release'), assembly: entry.text('assembly') },
    }))
  },
})

function toRow(feature: Doc): Row {
  const id = feature.text('id')
  const version = feature.number('version')
  return {
    id,
    versionedId: version ? `${id}.${version}` : undefined,
    title: feature.text('display_name'),
    attributes: {
      description: feature.text('description')?.split(' [Source:')[0],
      species: feature.text('species'),
      biotype: feature.text('biotype'),
      assembly: feature.text('assembly_name'),
      chromosome: feature.text('seq_region_name'),
      start: feature.number('start'),
      end: feature.number('end'),
      strand: feature.number('strand'),
      object_type: feature.text('object_type'),
      version,
      canonical_transcript: feature.text('canonical_transcript'),
      parent: feature.text('Parent'),
    },
  }
}
