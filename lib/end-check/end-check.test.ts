import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ZipFile } from 'yazl'
import { EndCheck } from './end-check.ts'

const bytesOf = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part, 'latin1')))

async function verdictOn(content, { name = 'data.json', chunkBytes = 50, headers = {} } = {}) {
  const bytes = bytesOf(content)
  const chunks = []
  for (let at = 0; at < bytes.length; at += chunkBytes) chunks.push(bytes.subarray(at, at + chunkBytes))
  const check = new EndCheck(new Headers(headers), name)
  const passed = await buffer(check.watch(Readable.from(chunks), () => new Error('cut'))).catch(
    ({ message }) => message,
  )
  if (passed === 'cut') return 'cut'
  expect(passed.equals(bytes)).toBe(true)
  return check.warnings.length === 0 ? 'whole' : 'unchecked'
}

const text = Array.from({ length: 300 }, (_, row) => `gene${row},${row ** 2}\n`).join('')
const zip = new ZipFile()
zip.addBuffer(Buffer.from(text), 'counts.csv')
zip.end()
const hdf5 = bytesOf('\x89HDF\r\n\x1a\n\0\0\0\0\0\x08', Buffer.alloc(1000))
hdf5.writeBigUInt64LE(BigInt(hdf5.length), 40)
const bgzfEnd = Buffer.from('1f8b08040000000000ff0600424302001b0003000000000000000000', 'hex')
const bgzfBlock = bytesOf(bgzfEnd.subarray(0, 18), gzipSync(text).subarray(10))
const molecule = `name\n\n\n  1  0  0  0  0  0  0  0  0  0999 V2000\n${text}M  END\n$$$$\n`

test.each([
  ['gzip', 'whole', gzipSync(text)],
  ['BGZF', 'whole', bytesOf(bgzfBlock, bgzfEnd)],
  ['zip', 'whole', await buffer(zip.outputStream)],
  ['HDF5', 'whole', hdf5],
  ['JSON', 'whole', JSON.stringify({ rows: [text, '"}]\\'] })],
  ['XML', 'whole', `<?xml version="1.0"?><!-- <x> --><set a="b"><sets>${text}</sets></set>\n`],
  ['PDB', 'whole', `HEADER    PROTEIN\r\n${text}END   \r\n`],
  ['PDF', 'whole', `%PDF-1.7\n${text}%%EOF\n`],
  ['PNG', 'whole', `\x89PNG\r\n${text}IEND\xaeB\`\x82`],
  ['Parquet', 'whole', `PAR1${text}PAR1`],
  ['xz', 'whole', `\xfd7zXZ\0${text}\0\x04YZ`],
  ['tar', 'unchecked', bytesOf(Buffer.alloc(257), 'ustar', text, Buffer.alloc(1024))],
  ['mmCIF', 'unchecked', `data_6LU7\n# \n${text}# \n`],
  ['SDF', 'unchecked', molecule.repeat(3)],
  ['GenBank', 'unchecked', `LOCUS       NM_1\n${text}//\n`],
])('%s is %s when all of it came, and refused when half did', async (_, verdict, content) => {
  expect(await verdictOn(content)).toBe(verdict)
  expect(await verdictOn(content.slice(0, content.length / 2))).toBe('cut')
})

test('BGZF that ends between two blocks is refused', async () => {
  expect(await verdictOn(bgzfBlock)).toBe('cut')
})

test.each([
  ['seq.fasta', '>P1\nMRPS'],
  ['counts.csv', text],
  ['run.log', '[12:00 began'],
  ['rows.jsonl', '{"a": 1}\n'],
  ['page.html', '<!doctype html><p>No closing tag'],
])('%s, which does not mark its end, is passed on as unchecked', async (name, content) => {
  expect(await verdictOn(content, { name })).toBe('unchecked')
})

test('a body that had a length is left to the HTTP client', async () => {
  expect(await verdictOn('{"a', { headers: { 'content-length': '3' } })).toBe('whole')
})

test('no part of a JSON document or of its gzip is taken for all of it', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.jsonValue({ maxDepth: 2 }), { maxLength: 3 }),
      fc.nat(),
      fc.integer({ min: 8, max: 99 }),
      async (value, at, chunkBytes) => {
        for (const content of [Buffer.from(JSON.stringify(value)), gzipSync(JSON.stringify(value))]) {
          expect(await verdictOn(content, { chunkBytes })).toBe('whole')
          expect(await verdictOn(content.subarray(0, at % content.length), { chunkBytes })).not.toBe('whole')
        }
      },
    ),
  )
})
