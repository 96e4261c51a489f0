import { type Doc, defineConnector, filter, type Reply, type Row } from '../contract.ts'

const api = 'https://rest.uniprot.org/uniprotkb'
const summaryFields = 'accession,id,protein_name,gene_names,organism_name,organism_id,length,reviewed'
const fullFields = `${summaryFields},sequence,sequence_version,mass,cc_function,cc_subcellular_location,cc_disease,keyword,xref_pdb`
const required = ['results[].primaryAccession']
const expected = [
  'results[].entryType',
  'results[].proteinDescription.recommendedName.fullName.value',
  'results[].genes[].geneName.value',
  'results[].organism.scientificName',
  'results[].organism.taxonId',
  'results[].sequence.length',
]

const accession = String.raw`(?:[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})(?:-\d+)?`
const pastedId = new RegExp(
  String.raw`^(?:uniprot(?:kb)?:|(?:rest\.)?uniprot\.org/uniprot(?:kb)?/|>?(?:sp|tr)\|)?(${accession})(?:\.(\d+)|/entry|\|.*)?$`,
  'i',
)

export default defineConnector({
  id: 'uniprot',
  source: 'UniProt',
  summary: 'Proteins. A query is words, or UniProt fields such as gene:EGFR. Fetch adds sequence and function.',
  domain: 'proteins',
  type: 'protein',
  licence: 'CC BY 4.0',
  cite: 'The UniProt Consortium. UniProt: the Universal Protein Knowledgebase in 2025. Nucleic Acids Res (2025). doi:10.1093/nar/gkae1010',
  keywords: { search: 'protein function sequence', fetch: 'protein function sequence' },
  version: 2,
  origins: ['https://rest.uniprot.org'],
  // It states no limit, and answers well under ten a second with a pause of a minute.
  rate: { perSecond: 2 },
  filters: {
    organism_id: filter.whole('An NCBI taxonomy id, such as 9606.'),
    reviewed: filter.boolean('True for Swiss-Prot, false for TrEMBL.'),
  },
  paging: { by: 'token', size: 500 },
  batchSize: 1000,
  endpoints: {
    search: { url: `${api}/search?format=json&fields=${summaryFields}`, required, expected },
    entries: {
      url: `${api}/accessions?format=json&fields=${fullFields}`,
      required,
      expected: [...expected, 'results[].sequence.value', 'results[].comments[].texts[].value'],
    },
    retired: {
      url: `${api}/search?format=json&size=500`,
      required,
      expected: ['results[].inactiveReason.inactiveReasonType', 'results[].inactiveReason.mergeDemergeTo[]'],
    },
  },
  downloads: {
    fasta: {
      url: `${api}/{id}.fasta`,
      begins: /^>.*\n[A-Z]/,
      identify(head) {
        const [, id, version] = /^>\w+\|([\w-]+)\|(?:.* SV=(\d+))?/.exec(head) ?? []
        return { id, versionedId: version && `${id}.${version}` }
      },
      sequenceLength: async ({ id, request }) =>
        (await request('entries', { query: { accessions: id } })).body.number('results[].sequence.length'),
    },
  },
  probe: { query: 'gene:EGFR AND organism_id:9606 AND reviewed:true', id: 'P00533', retiredId: 'P62988' },

  link: (id) => `https://www.uniprot.org/uniprotkb/${id}`,
  parseId: (text) => pastedId.exec(text)?.[1]?.toUpperCase(),
  // The number after an accession is the version of its sequence.
  versionedId(text) {
    const [, id, version] = pastedId.exec(text) ?? []
    return version && `${id}.${Number(version)}`.toUpperCase()
  },
  release: ({ headers }) => headers.get('x-uniprot-release') ?? undefined,
  refusal: (body) => body.texts('messages[]').join(' ') || undefined,

  async search({ query, filters, size, token, request }) {
    const terms = Object.entries(filters).map(([field, value]) => `${field}:${value}`)
    const filtered = terms.length > 0 ? [`(${query})`, ...terms].join(' AND ') : query
    const reply = await request('search', { query: { query: filtered, size, cursor: token } })
    const total = reply.headers.get('x-total-results')
    return { rows: rowsOf(reply), total: total ? Number(total) : undefined, next: nextCursor(reply) }
  },

  async fetch({ ids, request }) {
    const rows: Row[] = []
    let cursor: string | undefined
    do {
      const reply = await request('entries', { query: { accessions: ids.join(','), cursor } })
      rows.push(...rowsOf(reply))
      const next = reply.body.has('results[]') ? nextCursor(reply) : undefined
      if (next && next === cursor) throw new Error('it gave the same page again')
      cursor = next
    } while (cursor && rows.length < ids.length)
    // An entry with no isoforms, as all of TrEMBL is, answers for its "-1". In Swiss-Prot, that may be another sequence.
    const isOwnIsoform = ({ id = '', attributes }: Row): boolean => attributes.reviewed === false || !ids.includes(id)
    return rows.map((row) => (isOwnIsoform(row) ? { ...row, aliases: [`${row.id}-1`] } : row))
  },

  // The batch endpoint knows only current, primary accessions. A query may hold 100 conditions.
  async fetchRetired({ ids, request }) {
    const rows: Row[] = []
    const accessions = ids.filter((id) => !id.includes('-'))
    for (let start = 0; start < accessions.length; start += 50) {
      const conditions = accessions.slice(start, start + 50).map((id) => `accession:${id} OR sec_acc:${id}`)
      rows.push(...rowsOf(await request('retired', { query: { query: conditions.join(' OR ') } })))
    }
    return rows
  },
})

/** The link may hold bare commas, so the header is not split on them. */
function nextCursor({ headers }: Reply): string | undefined {
  const link = /<([^<>]*)>\s*;\s*rel="?next/.exec(headers.get('link') ?? '')?.[1]
  const cursor = link && new URL(link).searchParams.get('cursor')
  if (cursor === null) throw new Error('the link to the next page has no cursor')
  return cursor
}

function rowsOf({ body }: Reply): Row[] {
  return body.all('results[]').map(toRow)
}

function toRow(entry: Doc): Row {
  const names = entry.at('proteinDescription')
  const isInactive = entry.text('entryType') === 'Inactive'
  const comments = (type: string, path: string): string[] =>
    entry.all('comments[]').flatMap((comment) => (comment.text('commentType') === type ? comment.texts(path) : []))
  const structures = entry.all('uniProtKBCrossReferences[]').filter((link) => link.text('database') === 'PDB')
  const id = entry.text('primaryAccession')
  const version = entry.text('entryAudit.sequenceVersion')
  return {
    id,
    versionedId: version && `${id}.${version}`,
    title:
      names.text('recommendedName.fullName.value') ??
      names.text('submissionNames[].fullName.value') ??
      entry.text('uniProtkbId'),
    formerIds: entry.texts('secondaryAccessions[]'),
    obsolete: isInactive
      ? {
          reason: entry.text('inactiveReason.inactiveReasonType')?.toLowerCase(),
          replacedBy: entry.texts('inactiveReason.mergeDemergeTo[]'),
        }
      : undefined,
    attributes: {
      entry_name: entry.text('uniProtkbId'),
      genes: entry.texts('genes[].geneName.value'),
      organism: entry.text('organism.scientificName'),
      organism_id: entry.number('organism.taxonId'),
      length: entry.number('sequence.length'),
      reviewed: isInactive ? undefined : entry.text('entryType')?.includes('Swiss-Prot'),
      ec_numbers: names.texts('recommendedName.ecNumbers[].value'),
      function: comments('FUNCTION', 'texts[].value').join('\n'),
      locations: [...new Set(comments('SUBCELLULAR LOCATION', 'subcellularLocations[].location.value'))],
      diseases: comments('DISEASE', 'disease.diseaseId'),
      keywords: entry.texts('keywords[].name'),
      pdb_ids: structures.map((link) => link.text('id')),
      mass_da: entry.number('sequence.molWeight'),
      sequence: entry.text('sequence.value'),
    },
  }
}
