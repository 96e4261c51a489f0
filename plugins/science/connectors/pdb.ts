import { type Doc, defineConnector, filter, type Row } from '../contract.ts'

const methods = {
  'x-ray': 'X-RAY DIFFRACTION',
  em: 'ELECTRON MICROSCOPY',
  nmr: 'SOLUTION NMR',
  'solid-state-nmr': 'SOLID-STATE NMR',
  neutron: 'NEUTRON DIFFRACTION',
}

const entriesQuery = `query($ids: [String!]!) { entries(entry_ids: $ids) {
  rcsb_id struct { title } exptl { method }
  rcsb_entry_info { resolution_combined molecular_weight }
  rcsb_accession_info { initial_release_date }
  rcsb_primary_citation { pdbx_database_id_DOI pdbx_database_id_PubMed rcsb_authors }
  polymer_entities {
    rcsb_polymer_entity { pdbx_description }
    rcsb_entity_source_organism { ncbi_scientific_name }
    rcsb_polymer_entity_container_identifiers { uniprot_ids }
  }
  nonpolymer_entities { nonpolymer_comp { chem_comp { id } } }
} }`.replace(/\s+/g, ' ')

const pastedId = /^(?:pdb(?:id)?:?|rcsb\.org\/structure\/)?(?:(?:pdb)?_0000)?([1-9][a-z\d]{3})$|^(pdb_[a-z\d]{8})$/i

export default defineConnector({
  id: 'pdb',
  source: 'RCSB PDB',
  summary: 'Experimental 3D structures. A query is free text.',
  domain: 'structures',
  type: 'structure',
  licence: 'CC0 1.0',
  cite: 'Berman HM et al. The Protein Data Bank. Nucleic Acids Res (2000). doi:10.1093/nar/28.1.235',
  keywords: { search: 'experimental crystal cryo-EM structure', fetch: 'experimental crystal cryo-EM structure' },
  version: 2,
  origins: ['https://search.rcsb.org', 'https://data.rcsb.org', 'https://files.rcsb.org'],
  rate: { perSecond: 10 },
  filters: {
    method: filter.choice('How the structure was determined.', Object.keys(methods) as (keyof typeof methods)[]),
    max_resolution: filter.number('In ångströms.'),
    organism_id: filter.whole('An NCBI taxonomy id, such as 9606.'),
  },
  paging: { by: 'offset', size: 500 },
  // RCSB takes 1,000, but often not in time. This is what its own client sends.
  batchSize: 300,
  endpoints: {
    search: {
      url: 'https://search.rcsb.org/rcsbsearch/v2/query',
      required: ['result_set[].identifier'],
      expected: ['total_count'],
      meansNone: ({ status }) => status === 204,
    },
    entries: {
      url: 'https://data.rcsb.org/graphql',
      required: ['data.entries[].rcsb_id'],
      expected: [
        'data.entries[].struct.title',
        'data.entries[].exptl[].method',
        'data.entries[].rcsb_entry_info.resolution_combined[]',
        'data.entries[].rcsb_accession_info.initial_release_date',
      ],
    },
    removedIds: { url: 'https://data.rcsb.org/rest/v1/holdings/removed/entry_ids', required: ['[]'] },
    removed: {
      url: 'https://data.rcsb.org/rest/v1/holdings/removed/{id}',
      required: ['rcsb_repository_holdings_removed'],
      expected: ['rcsb_repository_holdings_removed.id_codes_replaced_by[]'],
    },
  },
  downloads: {
    mmcif: { url: 'https://files.rcsb.org/download/{id}.cif', extension: 'cif', begins: /^data_/, identify },
    pdb: { url: 'https://files.rcsb.org/download/{id}.pdb', begins: /^HEADER /, ends: /\nEND\s*$/, identify },
  },
  probe: { query: '6LU7', id: '6LU7', retiredId: '1HHB' },

  link: (id) => `https://www.rcsb.org/structure/${id}`,
  parseId(text) {
    const [, short, extended] = pastedId.exec(text) ?? []
    return short?.toUpperCase() ?? extended?.toLowerCase()
  },
  refusal: (body) => body.texts('errors[].message').join(' ') || undefined,

  async search({ query, filters: { method, max_resolution, organism_id }, size, offset, request }) {
    const nodes = [
      { type: 'terminal', service: 'full_text', parameters: { value: query } },
      ...where('exptl.method', 'exact_match', method && methods[method]),
      ...where('rcsb_entry_info.resolution_combined', 'less_or_equal', max_resolution),
      ...where('rcsb_entity_source_organism.taxonomy_lineage.id', 'exact_match', organism_id?.toString()),
    ]
    const { status, body } = await request('search', {
      json: {
        query: nodes.length === 1 ? nodes[0] : { type: 'group', logical_operator: 'and', nodes },
        return_type: 'entry',
        request_options: { paginate: { start: offset, rows: size } },
      },
    })
    const ids = body.all('result_set[]').map((hit) => hit.text('identifier'))
    return { ids, total: status === 204 && offset === 0 ? 0 : body.number('total_count') }
  },

  async fetch({ ids, request }) {
    const { body } = await request('entries', { json: { query: entriesQuery, variables: { ids } } })
    return body.all('data.entries[]').map(toRow)
  },

  async fetchRetired({ ids, request }) {
    const removed = new Set((await request('removedIds')).body.texts('[]'))
    const rows: Row[] = []
    for (const id of ids.filter((each) => removed.has(each))) {
      const { body } = await request('removed', { path: { id } })
      for (const entry of body.all('rcsb_repository_holdings_removed')) {
        const obsolete = { reason: 'removed', replacedBy: entry.texts('id_codes_replaced_by[]') }
        rows.push({ id, title: entry.text('title'), obsolete, attributes: {} })
      }
    }
    return rows
  },
})

/** The file of a removed entry is still served, and says so. */
function identify(head: string): Pick<Row, 'obsolete'> {
  const successors = /^OBSLTE.{25}(.*)/m.exec(head) ?? /_obs_spr\.id +OBSLTE\b[^#]*?_obs_spr\.pdb_id +(.*)/.exec(head)
  if (!successors && !/^_pdbx_database_status\.status_code +OBS\b/m.test(head)) return {}
  return { obsolete: { replacedBy: successors?.[1]?.match(/\b\d\w{3}\b/g) ?? [] } }
}

function where(attribute: string, operator: string, value: string | number | undefined): object[] {
  return value === undefined ? [] : [{ type: 'terminal', service: 'text', parameters: { attribute, operator, value } }]
}

function toRow(entry: Doc): Row {
  const distinct = (path: string): string[] => [...new Set(entry.texts(path))]
  return {
    id: entry.text('rcsb_id'),
    title: entry.text('struct.title'),
    attributes: {
      method: entry.texts('exptl[].method').join(', '),
      resolution: entry.number('rcsb_entry_info.resolution_combined[]'),
      released: entry.text('rcsb_accession_info.initial_release_date')?.slice(0, 10),
      organisms: distinct('polymer_entities[].rcsb_entity_source_organism[].ncbi_scientific_name'),
      molecules: distinct('polymer_entities[].rcsb_polymer_entity.pdbx_description'),
      uniprot_ids: distinct('polymer_entities[].rcsb_polymer_entity_container_identifiers.uniprot_ids[]'),
      ligands: distinct('nonpolymer_entities[].nonpolymer_comp.chem_comp.id'),
      mass_kda: entry.number('rcsb_entry_info.molecular_weight'),
      authors: entry.texts('rcsb_primary_citation.rcsb_authors[]'),
      doi: entry.text('rcsb_primary_citation.pdbx_database_id_DOI'),
      pmid: entry.text('rcsb_primary_citation.pdbx_database_id_PubMed'),
    },
  }
}
