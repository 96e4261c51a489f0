import { type Doc, defineConnector, filter, type RequestParts, type Row } from '../contract.ts'

const api = 'https://www.ebi.ac.uk/chembl/api/data'
// A thousand ids do not fit in a URL. This is how ChEMBL's own client sends a long query.
const asGet = { 'x-http-method-override': 'GET' }
/** A search takes this many of the best hits, and only then filters and counts them. */
const reach = 10_000
const required = ['molecules[].molecule_chembl_id']
const expected = [
  'molecules[].pref_name',
  'molecules[].max_phase',
  'molecules[].molecule_structures.canonical_smiles',
  'molecules[].molecule_structures.standard_inchi_key',
  'molecules[].molecule_properties.full_molformula',
  'molecules[].molecule_properties.full_mwt',
]

export default defineConnector({
  id: 'chembl',
  source: 'ChEMBL',
  summary: 'Drug-like molecules. A query is a name or synonym; the best match is not always first.',
  domain: 'chemistry',
  type: 'molecule',
  licence: 'CC BY-SA 3.0',
  cite: 'Zdrazil B et al. The ChEMBL Database in 2023. Nucleic Acids Res (2024). doi:10.1093/nar/gkad1004',
  keywords: { search: 'drug molecule', fetch: 'drug molecule' },
  version: 2,
  origins: ['https://www.ebi.ac.uk'],
  rate: { perSecond: 5 },
  filters: {
    min_phase: filter.number('The clinical phase reached, at least: 4 is approved.'),
    max_weight: filter.number('Molecular weight, at most.'),
  },
  paging: { by: 'offset', size: 500, reach },
  batchSize: 1000,
  endpoints: {
    search: { url: `${api}/molecule/search.json`, required, expected: [...expected, 'page_meta.total_count'] },
    molecules: { url: `${api}/molecule.json`, headers: asGet, required, expected },
    statuses: {
      url: `${api}/chembl_id_lookup.json`,
      headers: asGet,
      required: ['chembl_id', 'status', 'entity_type'].map((field) => `chembl_id_lookups[].${field}`),
    },
  },
  downloads: {
    sdf: {
      url: `${api}/molecule/{id}.sdf`,
      begins: /^(.*\r?\n){3}.* V[23]000/,
      ends: /\nM {2}END/,
      identify: (head) => ({ id: /<chembl_id>\s+(CHEMBL\d+)\s/.exec(head)?.[1] }),
    },
  },
  probe: { query: 'aspirin', id: 'CHEMBL25' },

  link: (id) => `https://www.ebi.ac.uk/chembl/explore/compound/${id}`,
  parseId(text) {
    const number = /^(?:chembl:|ebi\.ac\.uk\/chembl\/[\w/]*\/)?chembl:?([1-9]\d{0,9})$/i.exec(text)?.[1]
    return number && `CHEMBL${number}`
  },
  refusal: (body) => body.text('error_message'),

  async search({ query, filters, size, offset, request, warn }) {
    const limits = { max_phase__gte: filters.min_phase, molecule_properties__full_mwt__lte: filters.max_weight }
    const { body } = await request('search', { query: { q: query, limit: size, offset, ...limits } })
    if (offset === 0) {
      const isFiltered = Object.keys(filters).length > 0
      const unfiltered = isFiltered ? (await request('search', { query: { q: query, limit: 1 } })).body : body
      if (unfiltered.number('page_meta.total_count') === reach) {
        warn(
          `ChEMBL stops at the best ${reach} hits, before any filter, so more may match than it counts. Narrow the query.`,
        )
      }
    }
    return { rows: body.all('molecules[]').map(toRow), total: body.number('page_meta.total_count') }
  },

  async fetch({ ids, request }) {
    const { body } = await request('molecules', among('molecule_chembl_id', ids))
    return body.all('molecules[]').map(toRow)
  },

  async fetchRetired({ ids, request, warn }) {
    const { body } = await request('statuses', among('chembl_id', ids))
    const entries = body.all('chembl_id_lookups[]')
    const other = entries.find((entry) => entry.text('entity_type') !== 'COMPOUND')
    if (other)
      warn(`${other.text('chembl_id')} is of the type ${other.text('entity_type')}. Only molecules can be fetched.`)
    return entries
      .filter(
        (entry) => entry.text('entity_type') === 'COMPOUND' && /^(OBS|INACTIVE)$/.test(entry.text('status') ?? ''),
      )
      .map((entry) => ({
        id: entry.text('chembl_id'),
        title: undefined,
        obsolete: { reason: entry.text('status') === 'OBS' ? 'removed' : 'inactive' },
        attributes: { last_release: entry.number('last_active') },
      }))
  },
})

function among(field: string, ids: string[]): RequestParts {
  return { json: Object.entries({ [`${field}__in`]: ids.join(','), limit: ids.length, offset: 0 }) }
}

function toRow(molecule: Doc): Row {
  const properties = molecule.at('molecule_properties')
  return {
    id: molecule.text('molecule_chembl_id'),
    title: molecule.text('pref_name'),
    attributes: {
      smiles: molecule.text('molecule_structures.canonical_smiles'),
      formula: properties.text('full_molformula'),
      molecular_weight: properties.number('full_mwt'),
      max_phase: molecule.number('max_phase'),
      molecule_type: molecule.text('molecule_type'),
      inchikey: molecule.text('molecule_structures.standard_inchi_key'),
      inchi: molecule.text('molecule_structures.standard_inchi'),
      alogp: properties.number('alogp'),
      tpsa: properties.number('psa'),
      h_bond_donors: properties.number('hbd'),
      h_bond_acceptors: properties.number('hba'),
      rotatable_bonds: properties.number('rtb'),
      ro5_violations: properties.number('num_ro5_violations'),
      qed: properties.number('qed_weighted'),
      first_approval: molecule.number('first_approval'),
      withdrawn: molecule.boolean('withdrawn_flag'),
      atc_codes: molecule.texts('atc_classifications[]'),
      parent_id: molecule.text('molecule_hierarchy.parent_chembl_id'),
    },
  }
}
