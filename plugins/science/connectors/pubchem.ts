import { type Doc, defineConnector, type Endpoint, filter, type Row } from '../contract.ts'

const api = 'https://pubchem.ncbi.nlm.nih.gov/rest/pug/compound'
const rows = 'PropertyTable.Properties[]'
const checked = ['Title', 'SMILES', 'ConnectivitySMILES', 'MolecularFormula', 'MolecularWeight', 'InChIKey']
const others = ['InChI', 'IUPACName', 'XLogP', 'TPSA', 'HBondDonorCount', 'HBondAcceptorCount', 'RotatableBondCount']

function propertiesOf(compounds: string): Endpoint {
  return {
    url: `${api}/${compounds}/property/${[...checked, ...others]}/JSON`,
    required: [`${rows}.CID`],
    expected: checked.map((property) => `${rows}.${property}`),
    meansNone: ({ status, body }) => status === 404 && body.text('Fault.Code') === 'PUGREST.NotFound',
  }
}

export default defineConnector({
  id: 'pubchem',
  source: 'PubChem',
  summary: 'Chemical compounds. A query is a whole name or synonym, or a structure if the filter "by" says so.',
  domain: 'chemistry',
  type: 'compound',
  licence: 'Public domain; depositors may hold rights',
  cite: 'Kim S et al. PubChem 2025 update. Nucleic Acids Res (2025). doi:10.1093/nar/gkae1059',
  keywords: { search: 'chemical SMILES', fetch: 'chemical SMILES' },
  version: 2,
  origins: ['https://pubchem.ncbi.nlm.nih.gov'],
  rate: { perSecond: 5, throttleStatuses: [503] },
  filters: {
    by: filter.choice('What the query is; "word" is part of a name.', ['name', 'word', 'smiles', 'inchi', 'inchikey']),
  },
  paging: { by: 'none' },
  batchSize: 1000,
  endpoints: { named: propertiesOf('name/{name}'), posted: propertiesOf('{namespace}') },
  downloads: {
    sdf: {
      url: `${api}/cid/{id}/SDF`,
      begins: /^(.*\r?\n){3}.* V[23]000/,
      ends: /\$\$\$\$\s*$/,
      identify: (head) => ({ id: /^\d+(?=\r?\n)/.exec(head)?.[0] }),
    },
  },
  probe: { query: 'aspirin', id: '2244' },

  link: (id) => `https://pubchem.ncbi.nlm.nih.gov/compound/${id}`,
  parseId: (text) =>
    /^(?:(?:pubchem:?)?(?:cid:?)?|pubchem\.ncbi\.nlm\.nih\.gov\/compound\/)([1-9]\d{0,9})$/i.exec(text)?.[1],
  refusal: (body) => [...body.texts('Fault.Message'), ...body.texts('Fault.Details[]')].join(': ') || undefined,

  async search({ query, filters: { by = 'name' }, request }) {
    const namespace = by === 'word' ? 'name' : by
    const options = { name_type: by === 'word' ? 'word' : undefined }
    // PubChem decodes the path before it splits it, so only plain names may travel there.
    const { body } = await (namespace === 'name' && /^[\w -]+$/.test(query)
      ? request('named', { path: { name: query }, query: options })
      : request('posted', { path: { namespace }, query: options, form: { [namespace]: query } }))
    // A structure that PubChem lacks gets the id 0.
    return {
      rows: body
        .all(rows)
        .filter((compound) => compound.number('CID') !== 0)
        .map(toRow),
    }
  },

  async fetch({ ids, request }) {
    const { body } = await request('posted', { path: { namespace: 'cid' }, form: { cid: ids.join(',') } })
    // An id with no record gets a row that holds only the id.
    return body
      .all(rows)
      .filter((compound) => compound.all('*').length > 1)
      .map(toRow)
  },
})

function toRow(compound: Doc): Row {
  return {
    id: compound.text('CID'),
    title: compound.text('Title') ?? compound.text('IUPACName'),
    attributes: {
      smiles: compound.text('SMILES'),
      formula: compound.text('MolecularFormula'),
      molecular_weight: compound.number('MolecularWeight'),
      iupac_name: compound.text('IUPACName'),
      // It has no stereochemistry, so it never stands in for `smiles`.
      connectivity_smiles: compound.text('ConnectivitySMILES'),
      inchikey: compound.text('InChIKey'),
      inchi: compound.text('InChI'),
      xlogp: compound.number('XLogP'),
      tpsa: compound.number('TPSA'),
      h_bond_donors: compound.number('HBondDonorCount'),
      h_bond_acceptors: compound.number('HBondAcceptorCount'),
      rotatable_bonds: compound.number('RotatableBondCount'),
    },
  }
}
