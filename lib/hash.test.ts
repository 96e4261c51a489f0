import { hash } from 'node:crypto'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { digestOf, verified } from './hash.ts'

const pieces = fc.array(fc.uint8Array({ maxLength: 20 }), { maxLength: 6 })
const digest = (chunks) => ({ bytes: Buffer.concat(chunks).length, sha256: hash('sha256', Buffer.concat(chunks)) })

test('a digest is that of the whole, however it is cut, and every chunk is written', async () => {
  const property = fc.asyncProperty(pieces, async (chunks) => {
    const written = []
    expect(await digestOf(chunks, { write: async (chunk) => written.push(chunk) })).toEqual(digest(chunks))
    expect(written).toEqual(chunks)
    expect(await digestOf(verified(chunks, digest(chunks), () => new Error('differs')))).toEqual(digest(chunks))
  })
  await fc.assert(property, { seed: 1 })
})

test('other bytes are refused, before a reader has a whole file of them', async () => {
  const property = fc.asyncProperty(pieces, pieces, fc.boolean(), async (expected, found, isSizeKnown) => {
    const [right, wrong] = [Buffer.concat(expected), Buffer.concat(found)]
    fc.pre(!right.equals(wrong))
    const wanted = isSizeKnown ? digest(expected) : { sha256: digest(expected).sha256 }
    const got = []
    const checked = verified(found, wanted, () => new Error('differs'))
    await expect(digestOf(checked, { write: async (chunk) => got.push(chunk) })).rejects.toThrow('differs')
    if (isSizeKnown && Buffer.concat(got).length >= right.length) expect(Buffer.concat(got)).toEqual(right)
  })
  await fc.assert(property, { seed: 1 })
})
