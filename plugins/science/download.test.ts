import { hash } from 'node:crypto'
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import files from 'labhost/plugins/files'
import { createMirroredHost } from 'labhost/testing'
import { afterAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'

const host = await createMirroredHost(() => undefined, {
  plugins: [files],
  options: { science: { downloadBytes: 100_000 } },
})
afterAll(() => host.close())
beforeEach(() => {
  for (const name of readdirSync(host.workspace)) rmSync(join(host.workspace, name), { recursive: true })
})

const download = (database, id, format, more = {}) => host.call('science.download', { database, id, format, ...more })
const molfile = '\n  synthetic\n\n  1  0  0  0  0  0  0  0  0  0999 V2000\n    0.0    0.0    0.0 C   0\nM  END\n'
const structure = `data_6LU7\n${'ATOM 1 N N\n'.repeat(2000)}#\n`

test.each([
  [
    'uniprot',
    'p00533',
    'FASTA',
    '>sp|P00533|EGFR_HUMAN\nMRPSG\n',
    'P00533.fasta',
    'rest.uniprot.org/uniprotkb/P00533.fasta',
  ],
  [
    'ensembl',
    'ENST00000269305.9',
    'fasta',
    '>ENST00000269305.9\nCTCA\n',
    'ENST00000269305.fasta',
    'rest.ensembl.org/sequence/id/ENST00000269305?content-type=text/x-fasta&type=cdna',
  ],
  ['pdb', '6lu7', 'mmCIF', structure, '6LU7.cif', 'files.rcsb.org/download/6LU7.cif'],
  ['pdb', '6LU7', '.cif', structure, '6LU7.cif', 'files.rcsb.org/download/6LU7.cif'],
  [
    'pubchem',
    2244,
    'sdf',
    `2244${molfile}$$$$\n`,
    '2244.sdf',
    'pubchem.ncbi.nlm.nih.gov/rest/pug/compound/cid/2244/SDF',
  ],
  [
    'chembl',
    'CHEMBL25',
    'sdf',
    `${molfile}> <chembl_id>\nCHEMBL25\n`,
    'CHEMBL25.sdf',
    'www.ebi.ac.uk/chembl/api/data/molecule/CHEMBL25.sdf',
  ],
])('%s %s is saved as %s, byte for byte', async (database, id, format, body, path, address) => {
  host.answerWith(({ url }) => (url.href === `https://${address}` ? { body } : undefined))
  const provenance = { request_url: `https://${address}`, response_sha256: hash('sha256', body) }
  expect(await download(database, id, format)).toMatchObject({ path, bytes: body.length, version_id: null, provenance })
  expect(readFileSync(join(host.workspace, path), 'utf8')).toBe(body)
})

async function* cutOff() {
  yield structure
  await sleep(10)
  throw new Error('cut')
}

test.each([
  ['a web page with 200', () => ({ body: '<html>Maintenance</html>' }), 'upstream_error'],
  ['a web page with 500', () => ({ status: 500, body: '<html>Oops</html>' }), 'upstream_error'],
  ['a web page with 503', () => ({ status: 503, body: '<html>Busy</html>' }), 'upstream_error'],
  ['an empty file', () => ({}), 'upstream_error'],
  ['a connection that is cut', () => ({ body: cutOff() }), 'upstream_error'],
  ['404', () => ({ status: 404, body: '<html>No</html>' }), 'not_found'],
  ['a file over the limit', () => ({ body: structure.repeat(5) }), 'too_large'],
])('%s is never saved, and the file that was there stays', async (_, answer, code) => {
  writeFileSync(join(host.workspace, '6LU7.cif'), 'mine')
  host.answerWith(answer)
  for (const overwrite of [false, true])
    await expect(download('pdb', '6LU7', 'mmcif', { overwrite })).rejects.toMatchObject({ code })
  expect(readdirSync(host.workspace)).toEqual(['6LU7.cif'])
  expect(readFileSync(join(host.workspace, '6LU7.cif'), 'utf8')).toBe('mine')
})

test("half an SDF is refused, and Ensembl's 400 is not_found", async () => {
  host.answerWith(() => ({ body: `2244${molfile}` }))
  await expect(download('pubchem', 2244, 'sdf')).rejects.toThrow(/only part/)
  host.answerWith(() => ({ status: 400, body: `{"error": "ID 'ENSG00000000001' not found"}` }))
  await expect(download('ensembl', 'ENSG00000000001', 'fasta')).rejects.toMatchObject({ code: 'not_found' })
})

test('a download that is cut is tried again, and a slow one may outlast the timeout', async () => {
  async function* slowly() {
    for (const part of ['da', 'ta_6LU7\n', '#\n']) yield await sleep(400, part)
  }
  host.answerWith(() => ({ body: host.mirror.requests.length === 1 ? cutOff() : slowly() }))
  await download('pdb', '6LU7', 'mmcif', { path: 'models/mpro.cif', timeout: 1 })
  expect(readFileSync(join(host.workspace, 'models/mpro.cif'), 'utf8')).toBe('data_6LU7\n#\n')
})

test.each([
  [['pdb', '6LU7', 'fasta'], /valid ones are: mmcif, pdb/],
  [['arxiv', '1605.08386', 'pdf'], /There are none/],
  [['pdb', ' ', 'mmcif'], /blank/],
  [['pdb', '6LU7', 'mmcif', { path: '../out.cif' }], /workspace/],
])('%j is refused before any request', async (input, message) => {
  host.answerWith(() => ({ body: structure }))
  await expect(download(...input)).rejects.toThrow(message)
  expect(host.mirror.requests).toEqual([])
})

test('without the files plugin, the error names it', async () => {
  const bare = await createMirroredHost(() => ({ body: structure }))
  onTestFinished(() => bare.close())
  const asked = bare.call('science.download', { database: 'pdb', id: '6LU7', format: 'mmcif' })
  await expect(asked).rejects.toMatchObject({ code: 'unavailable', message: expect.stringContaining('files plugin') })
})

test.each(['.env', '.labhost/x.cif', 'credentials.json'])('a download is no way to write %s', async (path) => {
  host.answerWith(() => ({ body: structure }))
  await expect(download('pdb', '6LU7', 'mmcif', { path })).rejects.toMatchObject({ code: 'denied' })
  expect(readdirSync(host.workspace)).toEqual([])
})

describe('a file that is already there', () => {
  const saved = () => readFileSync(join(host.workspace, '6LU7.cif'), 'utf8')
  const put = (text) => writeFileSync(join(host.workspace, '6LU7.cif'), text)
  beforeEach(() => host.answerWith(() => ({ body: structure })))

  test.each(['', 'mine', structure.replace('N N', 'C C')])('is replaced only with overwrite (%#)', async (mine) => {
    put(mine)
    const refusal = { code: 'conflict', message: expect.stringMatching(/6LU7\.cif.*overwrite=True/) }
    await expect(download('pdb', '6LU7', 'mmcif')).rejects.toMatchObject(refusal)
    expect([saved(), readdirSync(host.workspace)]).toEqual([mine, ['6LU7.cif']])
    await download('pdb', '6LU7', 'mmcif', { overwrite: true })
    expect(saved()).toBe(structure)
  })

  test('is left as it is if it holds the same bytes, also by downloads that run at once', async () => {
    await Promise.all([1, 2, 3].map(() => download('pdb', '6LU7', 'mmcif')))
    const { ino } = statSync(join(host.workspace, '6LU7.cif'))
    expect(await download('pdb', '6LU7', 'mmcif')).toMatchObject({ sha256: hash('sha256', structure) })
    expect(statSync(join(host.workspace, '6LU7.cif')).ino).toBe(ino)
  })

  test('is kept if it appeared during the download', async () => {
    async function* meanwhile() {
      yield structure
      await vi.waitUntil(() => readdirSync(host.workspace).length > 0)
      put('mine')
    }
    host.answerWith(() => ({ body: meanwhile() }))
    await expect(download('pdb', '6LU7', 'mmcif')).rejects.toMatchObject({ code: 'conflict' })
    expect(saved()).toBe('mine')
  })
})

describe('a body with no length', () => {
  const protein = `>sp|P00533|EGFR_HUMAN SV=2\n${`${'M'.repeat(60)}\n`.repeat(20)}`
  const gene = `>ENSG00000141510.19 chromosome:GRCh38\n${`${'A'.repeat(60)}\n`.repeat(20)}`
  const entry = { results: [{ primaryAccession: 'P00533', sequence: { length: 1200 } }] }
  const feature = { ENSG00000141510: { id: 'ENSG00000141510', start: 101, end: 1300 } }
  const serve = (body, record) =>
    host.answerWith(({ url }) =>
      /accessions|lookup/.test(url.pathname) ? record && { body: JSON.stringify(record) } : { body, unframed: true },
    )

  test.each([
    ['uniprot', 'P00533', protein, entry],
    ['ensembl', 'ENSG00000141510', gene, feature],
  ])('is compared with the length that %s gives for the sequence', async (database, id, fasta, record) => {
    for (const end of [600, fasta.length - 61, fasta.length - 2]) {
      serve(fasta.slice(0, end), record)
      await expect(download(database, id, 'fasta')).rejects.toThrow(/only part of the sequence \(\d+ of 1200/)
    }
    expect(readdirSync(host.workspace)).toEqual([])
    serve(fasta, record)
    expect(await download(database, id, 'fasta')).toMatchObject({ warnings: [], provenance: { responses: [{}, {}] } })
  })

  test('is said to be unchecked if that length is not to be had', async () => {
    serve(protein.slice(0, 600))
    expect((await download('uniprot', 'P00533', 'fasta')).warnings[0]).toMatch(/could not be checked/)
  })

  test('is compared with the end that its format has', async () => {
    serve('data_6LU7\n# \n_entry.id 6LU7\n# \nloop_\nATOM 1 N\n')
    await expect(download('pdb', '6LU7', 'mmcif')).rejects.toThrow(/only part of the mmcif/)
    serve('HEADER    VIRAL PROTEIN\nATOM\nEND\n')
    expect((await download('pdb', '6LU7', 'pdb')).warnings).toEqual([])
    serve(`${molfile}> <chembl_id>\nCHEM`)
    expect((await download('chembl', 'CHEMBL25', 'sdf')).warnings).toEqual([expect.stringMatching(/not be checked/)])
  })
})
