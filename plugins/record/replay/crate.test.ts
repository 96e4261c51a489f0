import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import fc from 'fast-check'
import { beforeAll, expect, test } from 'vitest'
import { replay, resealed, saved, unzip, zipped } from '../../../test/support/crates.ts'
import { sharedHost } from '../../../test/support/host.ts'
import { openCrate } from './crate.ts'

const host = sharedHost()
let whole: Buffer
let entries: Record<string, Buffer>

beforeAll(async () => {
  await host.run('open("a.txt", "w").write(str(host.science.list_databases()["count"])); host.save_artifact("a.txt")')
  const { path } = await host.call('session_export', { format: 'crate' })
  whole = readFileSync(path)
  entries = await unzip(path)
})

function outcomeOf(file: string, maxBytes = 2 ** 24) {
  return openCrate(file, maxBytes).then(
    ({ archive, cells, manifest }) => {
      archive.close()
      return { code: 'opened', message: JSON.stringify({ cells, manifest }) }
    },
    ({ code, message }) => ({ code, message }),
  )
}

const without = (name: string) => Object.fromEntries(Object.entries(entries).filter(([each]) => each !== name))
const withManifest = (change: object) =>
  zipped(resealed({ ...entries, 'record.json': JSON.stringify({ ...JSON.parse(entries['record.json']), ...change }) }))
const input = { cell_id: 'cell', sha256: '0'.repeat(64), bytes: 0, executable: false }

/** The zip writer refuses such names, so they are put in afterwards. */
async function withEntryNamed(name: string) {
  const standIn = 'Z'.repeat(name.length)
  const zip = await zipped({ ...entries, [standIn]: 'x' })
  return Buffer.from(zip.toString('latin1').replaceAll(standIn, name), 'latin1')
}

function withFalseSize(zip: Buffer) {
  zip.writeUInt32LE(10, zip.indexOf('PK\x01\x02', 0, 'latin1') + 24)
  return zip
}

test('a crate opens as it was made, and as another tool zips it again', async () => {
  expect(await outcomeOf(saved(whole))).toMatchObject({ code: 'opened' })
  const again = await zipped(entries, (zip) => zip.addEmptyDirectory('tape'))
  expect(await outcomeOf(saved(again))).toMatchObject({ code: 'opened' })
})

test('a crate of format 1 still replays', async () => {
  const at = (name: string) => new URL(`../fixtures/format-1/${name}`, import.meta.url)
  const names = readdirSync(at(''), { recursive: true }).filter((name) => statSync(at(name)).isFile())
  const old = resealed(Object.fromEntries(names.map((name) => [name, readFileSync(at(name))])))
  expect(await replay(host, saved(await zipped(old)))).toMatchObject({
    status: 'identical',
    artifacts: [{ status: 'restored' }, { filename: 'out.txt', status: 'identical' }],
    packages: expect.arrayContaining([{ name: 'no-such-package', recorded: '1.0', replayed: null }]),
  })
})

test('a changed byte in any entry fails verification', async () => {
  for (const [name, content] of Object.entries(entries)) {
    const changed = Buffer.from(content)
    changed[0] = changed[0] === 0x31 ? 0x32 : 0x31
    const { message } = await outcomeOf(saved(await zipped({ ...entries, [name]: changed })))
    expect(message, name).toContain('fails its checksum')
  }
})

test.each([
  ['a notebook', async () => entries['notebook.ipynb'], 'not a zip'],
  ['one that was cut short', async () => whole.subarray(0, -30), 'cut short'],
  ['an extra entry', () => zipped({ ...entries, 'more.py': 'x' }), '"more.py", which SHA256SUMS does not list'],
  ['a missing entry', () => zipped(without('tape/000001.json')), 'lacks "tape/000001.json"'],
  ['one with no checksums', () => zipped(without('SHA256SUMS')), 'lacks "SHA256SUMS"'],
  ['a missing call', () => zipped(resealed(without('tape/000001.json'))), 'lacks "tape/000001.json"'],
  ['a duplicate', () => zipped(entries, (zip) => zip.addBuffer(Buffer.from('{}'), 'record.json')), 'twice'],
  ['a link', () => zipped(entries, (zip) => zip.addBuffer(Buffer.from('/'), 'a', { mode: 0o120777 })), 'is a link'],
  ['a path that climbs', () => withEntryNamed('../../outside'), 'invalid relative path'],
  ['an absolute path', () => withEntryNamed('/tmp/outside'), 'absolute path'],
  ['a Windows path', () => withEntryNamed('..\\..\\outside'), 'invalid characters'],
  ['a false size', async () => withFalseSize(await zipped(entries)), 'too many bytes'],
  ['an input that climbs', () => withManifest({ inputs: [{ ...input, path: 'a/../../b' }] }), 'inputs.0.path'],
  ['an input outside its mounts', () => withManifest({ inputs: [{ ...input, path: '/etc/b' }] }), '"/etc/b"'],
  ['a newer format', () => withManifest({ format: 3, session: null }), 'format 3, and this labhost reads up to 2'],
  ['deep nesting', () => withManifest({ more: JSON.parse('['.repeat(700) + ']'.repeat(700)) }), 'nested'],
])('refuses %s', async (_, make, reason) => {
  expect(await outcomeOf(saved(await make()))).toEqual({
    code: 'invalid_input',
    message: expect.stringContaining(reason),
  })
})

test('refuses one that unpacks past the limit', async () => {
  const bomb = await zipped(resealed({ ...entries, zeros: Buffer.alloc(2 ** 21) }))
  expect(await outcomeOf(saved(bomb), 2 ** 20)).toEqual({
    code: 'too_large',
    message: expect.stringContaining('over 1048576 bytes'),
  })
})

test('damage anywhere in the zip is refused, or changes nothing that is read', async () => {
  const file = saved(whole)
  const sound = await outcomeOf(file)
  const flips = fc.array(fc.tuple(fc.nat(whole.length - 1), fc.integer({ min: 1, max: 255 })), {
    minLength: 1,
    maxLength: 3,
  })
  const property = fc.asyncProperty(fc.noBias(flips), async (chosen) => {
    const damaged = Buffer.from(whole)
    // Counted from the end, where the zip's directory is, for every other flip.
    for (const [at, bits] of chosen) damaged[bits % 2 ? at : whole.length - 1 - (at % 600)] ^= bits
    writeFileSync(file, damaged)
    const outcome = await outcomeOf(file)
    if (outcome.code === 'opened') expect(outcome).toEqual(sound)
    else expect(['invalid_input', 'too_large']).toContain(outcome.code)
  })
  await fc.assert(property, { numRuns: 100 })
})

test('a forged document with any value in any place opens, or gives a coded error', async () => {
  const file = saved(whole)
  const placesIn = (value) =>
    typeof value === 'object' && value !== null
      ? Object.keys(value).flatMap((key) => [
          [value, key],
          ...(key === 'packages' || key === 'result' ? [] : placesIn(value[key])),
        ])
      : []
  const codes = new Set()
  const documents = fc.constantFrom('record.json', 'notebook.ipynb', 'tape/000001.json')
  const property = fc.asyncProperty(documents, fc.nat(), fc.jsonValue({ maxDepth: 2 }), async (name, at, value) => {
    const document = JSON.parse(entries[name])
    const places = placesIn(document)
    const [parent, key] = places[at % places.length]
    parent[key] = value
    writeFileSync(file, await zipped(resealed({ ...entries, [name]: JSON.stringify(document) })))
    codes.add((await outcomeOf(file)).code)
  })
  await fc.assert(property, { numRuns: 60 })
  expect(codes).toEqual(new Set(['opened', 'invalid_input']))
})
