import { randomBytes } from 'node:crypto'
import { gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { zipped } from '../../../test/support/crates.ts'
import { maskerOf } from './patterns.ts'
import { search } from './search.ts'

const secret = 'correct-horse-battery'
const padding = Buffer.from('filler '.repeat(20))

function searchIn(file: Buffer, { chunkBytes = 2 ** 16, allowance = 2 ** 24 } = {}) {
  async function* chunks() {
    for (let start = 0; start < file.length; start += chunkBytes) yield file.subarray(start, start + chunkBytes)
  }
  return search(chunks(), maskerOf([secret]), allowance)
}

const packers = {
  gzip: (content: Buffer) => gzipSync(content),
  blocks: (content: Buffer) => {
    const middle = content.length >> 1
    return Buffer.concat([content.subarray(0, middle), content.subarray(middle)].map((block) => gzipSync(block)))
  },
  zip: (content: Buffer) => zipped({ before: padding, content, after: padding }),
  stored: (content: Buffer) => zipped({}, (zip) => zip.addBuffer(content, 'content', { compress: false })),
  embedded: (content: Buffer) => Buffer.concat([padding, content, padding]),
}

test('a secret is found through any nesting and any chunking, and only if it is there', async () => {
  const nesting = fc.array(fc.constantFrom(...Object.values(packers)), { maxLength: 5 })
  await fc.assert(
    fc.asyncProperty(nesting, fc.boolean(), fc.integer({ min: 7, max: 600 }), async (layers, hasIt, chunkBytes) => {
      let file = packers.embedded(Buffer.from(hasIt ? secret : secret.toUpperCase()))
      for (const pack of layers) file = await pack(file)
      const { holdsSecret, unopened, excess } = await searchIn(file, { chunkBytes })
      expect([holdsSecret, unopened, excess]).toEqual([hasIt, undefined, undefined])
    }),
    { numRuns: 60 },
  )
})

test('an archive that is cut short is searched as far as it goes, and a damaged one is reported', async () => {
  const whole = gzipSync(Buffer.concat([Buffer.from(secret.repeat(9)), Buffer.from(randomBytes(9000).toString('hex'))]))
  expect(await searchIn(whole.subarray(0, 2000))).toMatchObject({ holdsSecret: true })
  const damaged = Buffer.from(whole).fill(0xff, 10, 20)
  expect(await searchIn(damaged)).toMatchObject({ holdsSecret: false, unopened: 'damaged compressed data' })
  expect(await searchIn(Buffer.concat([damaged, whole]))).toMatchObject({ holdsSecret: true })
})

test('a bomb is given up on, whether it is large, deep or made of many members', async () => {
  const nested = (depth: number) => (depth === 0 ? padding : gzipSync(nested(depth - 1)))
  const allowance = 2 ** 18
  const bombs = [gzipSync(gzipSync(Buffer.alloc(2 ** 22))), gzipSync(Buffer.concat(Array(999).fill(gzipSync(''))))]
  for (const bomb of bombs) expect((await searchIn(bomb, { allowance })).excess).toContain('unpackedBytes')
  expect(await searchIn(nested(8))).toEqual({ holdsSecret: false, isPacked: true })
  expect((await searchIn(nested(9))).excess).toContain('nested over 8 deep')
})

test("a failure to read the file is the search's own", async () => {
  async function* failing() {
    yield gzipSync(randomBytes(5000)).subarray(0, 1000)
    throw new Error('The disk failed')
  }
  await expect(search(failing(), maskerOf([secret]), 2 ** 24)).rejects.toThrow('The disk failed')
})
