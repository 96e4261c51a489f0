import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseJson, quoteBigInts, stringifyJson, unquoteBigInts } from './json.ts'

test('an integer keeps its digits, and text that looks like one stays text', () => {
  const text = String.raw`{"id":9007199254740993,"less":[-18446744073709551615],"note":"\" 9007199254740993 \\","x":0.12345678901234568}`
  const value = {
    id: 9007199254740993n,
    less: [-18446744073709551615n],
    note: '" 9007199254740993 \\',
    x: 0.12345678901234568,
  }
  expect(parseJson(text)).toEqual(value)
  expect(stringifyJson(value)).toBe(text)
  expect(unquoteBigInts(JSON.stringify(JSON.parse(quoteBigInts(text))))).toBe(text)
  expect(() => parseJson('{ 9007199254740993: 1}')).toThrow(SyntaxError)
  expect(() => parseJson('1'.repeat(4001))).toThrow('over 4000 digits')
})

test('whatever is written is read back to the same text', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.bigInt(), fc.double({ noNaN: true }), (value, integer, double) => {
      const plain = JSON.stringify([value, double])
      expect(parseJson(plain)).toEqual(JSON.parse(plain))
      const text = stringifyJson([value, integer, ` ${integer}`])
      expect(text).toContain(`,${integer},`)
      expect(stringifyJson(parseJson(text))).toBe(text)
    }),
    { seed: 1 },
  )
})
