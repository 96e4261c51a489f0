import { hash, randomBytes } from 'node:crypto'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { overwrite } from '../../test/support/artifacts.ts'
import { tempFolder } from '../../test/support/host.ts'
import { Blobs, removeAbandonedDrafts } from './store.ts'

const large = randomBytes(100_000)
const sha256 = hash('sha256', large)

function newSession() {
  const session = { storageDir: join(tempFolder(), 'one') }
  const at = (...names) => join(session.storageDir, 'blobs', ...names)
  return { session, at, tape: new Blobs(session, 'tape'), snapshots: new Blobs(session, 'snapshots') }
}

async function put(blobs, bytes, { commit = () => {}, twin = undefined } = {}) {
  const draft = blobs.draft()
  await draft.fill([bytes])
  await blobs.keep(draft, commit, undefined, twin).finally(() => draft.discard())
}

const read = (blobs, sha256) => buffer(blobs.get({ sha256, damaged: (how) => new Error(how) }).stream())
const holds = (text) => (chunks) => [...chunks].some((chunk) => Buffer.from(chunk).includes(text))

test('collections share equal bytes, and one that removes them leaves the others theirs', async () => {
  const { at, tape, snapshots } = newSession()
  await put(snapshots, large)
  await put(tape, large)
  expect(statSync(at('snapshots', sha256)).nlink).toBe(2)
  tape.removeIf(holds(large.subarray(0, 20)))
  expect([readdirSync(at('tape')), statSync(at('snapshots', sha256)).nlink]).toEqual([[], 1])
  expect((await read(snapshots, sha256)).equals(large)).toBe(true)
})

test('another session shares only when it is named, and its blobs are never found by their checksum', async () => {
  const { at, snapshots } = newSession()
  const other = snapshots.inSession('two')
  await put(other, large)
  await expect(read(snapshots, sha256)).rejects.toThrow('cannot be opened')
  expect(() => snapshots.has(`../../../two/blobs/snapshots/${sha256}`)).toThrow('named by its SHA-256')
  await put(snapshots, large)
  expect(statSync(at('snapshots', sha256)).nlink).toBe(1)
  for (const _ of ['first', 'again']) await put(snapshots, large, { twin: other })
  expect([statSync(at('snapshots', sha256)).nlink, readdirSync(at('snapshots'))]).toEqual([2, [sha256]])
})

test('a damaged blob is not shared', async () => {
  const { at, tape, snapshots } = newSession()
  await put(tape, large)
  overwrite(at('tape', sha256), Buffer.alloc(large.length))
  await put(snapshots, large)
  expect((await read(snapshots, sha256)).equals(large)).toBe(true)
  await expect(read(tape, sha256)).rejects.toThrow('fails its checksum')
})

test('a commit that fails takes back a new blob, and no other', async () => {
  const { tape } = newSession()
  const commit = () => expect.unreachable('no room')
  await put(tape, large)
  for (const bytes of [large, Buffer.from('new')]) await expect(put(tape, bytes, { commit })).rejects.toThrow('no room')
  expect(tape.list()).toEqual([sha256])
})

test.each([
  ['more of it comes', 10],
  ['another collection has its bytes', large.length],
])('a draft that was removed halfway is never kept, though %s', async (_, soFar) => {
  const { at, tape, snapshots } = newSession()
  await put(snapshots, large)
  const draft = tape.draft()
  draft.append(large.subarray(0, soFar))
  tape.removeIf(() => true)
  if (soFar < large.length) draft.append(large.subarray(soFar))
  await expect(tape.add(draft)).rejects.toThrow()
  await draft.discard()
  expect([draft.digest().sha256, readdirSync(at('tape'))]).toEqual([sha256, []])
})

test('recovery removes drafts, and no blob', async () => {
  const { session, at, tape } = newSession()
  await put(tape, large)
  tape.draft().append(large)
  expect(readdirSync(at('tape'))).toHaveLength(2)
  removeAbandonedDrafts(session)
  expect(readdirSync(at('tape'))).toEqual([sha256])
})

test('any bytes come back, and no others pass for them', async () => {
  const { at, tape } = newSession()
  const bytes = fc.uint8Array({ maxLength: 8 }).map((each) => Buffer.from(each))
  const property = fc.asyncProperty(bytes, bytes, async (stored, damage) => {
    fc.pre(!stored.equals(damage))
    const name = hash('sha256', stored)
    await put(tape, stored)
    expect(await read(tape, name)).toEqual(stored)
    overwrite(at('tape', name), damage)
    await expect(read(tape, name)).rejects.toThrow('fails its checksum')
  })
  const [empty, one] = [Buffer.of(), Buffer.of(1)]
  await fc.assert(property, {
    numRuns: 20,
    examples: [
      [empty, one],
      [one, empty],
    ],
  })
})
