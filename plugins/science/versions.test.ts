import files from 'labhost/plugins/files'
import { createMirroredHost } from 'labhost/testing'
import { afterAll, expect, test } from 'vitest'

const host = await createMirroredHost(() => undefined, { plugins: [files], flags: ['stage10'] })
afterAll(() => host.close())

const serve = (body) => host.answerWith(() => ({ body: typeof body === 'string' ? body : JSON.stringify(body) }))
const fetch = (database, ...ids) => host.call('science.fetch', { database, ids })
let downloads = 0
const download = (database, id, format) =>
  host.call('science.download', { database, id, format, path: `${downloads++}.${format}` })

const transcript = { ENST00000269305: { id: 'ENST00000269305', version: 9 } }
const protein = { results: [{ primaryAccession: 'P00533', entryAudit: { sequenceVersion: 2 } }] }
const variant = { result: { 17661: { uid: '17661', accession_version: 'VCV000017661.165' } } }

test.each([
  ['ensembl', 'ENST00000269305.4', 'ENST00000269305.9', transcript],
  ['ensembl', 'ENST00000269305.9_PAR_Y', 'ENST00000269305.9', transcript],
  ['uniprot', 'P00533.1', 'P00533.2', protein],
  ['clinvar', 'VCV000017661.5', 'VCV000017661.165', variant],
])('a fetch from %s of %s names both versions', async (database, asked, current, body) => {
  serve(body)
  const { warnings, provenance } = await fetch(database, asked.toLowerCase())
  expect(warnings).toEqual([expect.stringContaining(`${current} in place of ${asked}`)])
  expect(provenance.query).toBe(asked)
  expect((await fetch(database, current, current.split('.')[0])).warnings).toEqual([])
})

test('a record that states no version is not taken for the one that was asked for', async () => {
  serve({ ENST00000269305: { id: 'ENST00000269305' } })
  expect((await fetch('ensembl', 'ENST00000269305.4')).warnings[0]).toMatch(/unstated version.*ENST00000269305\.4/)
})

test('a search for a versioned id names both versions', async () => {
  serve(transcript)
  const { warnings } = await host.call('science.search', { database: 'ensembl', query: 'ENST00000269305.4' })
  expect(warnings).toEqual([expect.stringContaining('ENST00000269305.9 in place of ENST00000269305.4')])
})

const molfile = '\n\n\n  1  0  0  0  0  0  0  0  0  0999 V2000\nM  END\n'
const removedCif =
  "data_1HHB\n# \n_pdbx_database_PDB_obs_spr.id OBSLTE\n_pdbx_database_PDB_obs_spr.pdb_id '2HHB 3HHB'\n# \n"
const removedPdb = 'HEADER    OXYGEN TRANSPORT\nOBSLTE     18-JUL-84 1HHB      2HHB 3HHB\nEND\n'

test.each([
  ['ensembl', 'ENST00000269305.4', 'fasta', '>ENST00000269305.9\nCTCA\n', '305.9 in place of ENST00000269305.4'],
  ['uniprot', 'P00533.1', 'fasta', '>sp|P00533|EGFR_HUMAN PE=1 SV=2\nMRPS\n', 'P00533.2 in place of P00533.1'],
  ['uniprot', 'O00688', 'fasta', '>sp|P00533|EGFR_HUMAN PE=1 SV=2\nMRPS\n', 'P00533 in place of O00688'],
  ['chembl', 'CHEMBL26', 'sdf', `${molfile}> <chembl_id>\nCHEMBL25\n`, 'CHEMBL25 in place of CHEMBL26'],
  ['pubchem', '2245', 'sdf', `2244${molfile}$$$$\n`, '2244 in place of 2245'],
  ['pdb', '1HHB', 'mmcif', removedCif, '1HHB (see 2HHB, 3HHB)'],
  ['pdb', '1HHB', 'pdb', removedPdb, '1HHB (see 2HHB, 3HHB)'],
])('a download from %s of %s as %s says what it holds', async (database, id, format, body, warning) => {
  serve(body)
  expect(await download(database, id, format)).toMatchObject({
    provenance: { query: id },
    warnings: [expect.stringContaining(warning)],
  })
})

test('a download of the current version, or of a successor, has no warning', async () => {
  serve('>ENST00000269305.9\nCTCA\n')
  expect((await download('ensembl', 'ENST00000269305.9', 'fasta')).warnings).toEqual([])
  serve(removedCif.replace('OBSLTE', 'SPRSDE'))
  expect((await download('pdb', '4HHB', 'mmcif')).warnings).toEqual([])
})

test('an accession that was split names all its heirs', async () => {
  serve({ results: ['P0CG47', 'P0CG48'].map((id) => ({ primaryAccession: id, secondaryAccessions: ['P02248'] })) })
  expect((await fetch('uniprot', 'P02248')).warnings.join()).toContain('split P02248 into P0CG47, P0CG48')
})

test('a DOI that leads to a work with another DOI is said to', async () => {
  serve({ id: 'https://openalex.org/W1', doi: 'https://doi.org/10.7554/elife.1' })
  expect((await fetch('openalex', '10.1101/2020.1')).warnings.join()).toContain('10.1101/2020.1 is now W1')
  expect((await fetch('openalex', '10.7554/eLife.1')).warnings).toEqual([])
})
