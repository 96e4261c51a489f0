import fc from 'fast-check'
import { expect, test } from 'vitest'
import { excerpt } from './excerpt.ts'

test('following the offsets gives the whole text, in pages that are short and valid', () => {
  const texts = fc.tuple(fc.string({ unit: fc.constantFrom('a', '\n', '🧬', '\0'), minLength: 1 }), fc.nat(9000))
  fc.assert(
    fc.property(texts, ([unit, times]) => {
      const whole = unit.repeat(times)
      let [read, offset]: [string, number | null | undefined] = ['', undefined]
      while (offset !== null) {
        const { text, next_offset } = excerpt(whole, offset, () => 'more')
        expect(text.length).toBeLessThan(20_100)
        expect(Buffer.byteLength(JSON.stringify(text))).toBeLessThanOrEqual(25_000)
        expect(Buffer.from(text).toString() === text).toBe(true)
        read += text.split(/\n\[\d+ characters/)[0]
        offset = next_offset
      }
      expect(read === whole).toBe(true)
    }),
  )
})
