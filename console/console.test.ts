import fc from 'fast-check'
import { expect, test } from 'vitest'
import { escapeInvisible, formatBytes } from './format.ts'
import { excerpt } from './outputs/excerpt.ts'
import { parseRows, parseTable } from './pages/artifacts/rows.ts'

test('characters that hide or reorder text are spelt out, and others are left', () => {
  expect(escapeInvisible('ls \u202e; rm\u200b\r\u001b[2K')).toBe('ls \\u{202e}; rm\\u{200b}\\u{d}\\u{1b}[2K')
  expect(escapeInvisible('é\t細胞\n🧬')).toBe('é\t細胞\n🧬')
})

test('an excerpt is the two ends of the text, and counts all that lies between', () => {
  const lines = fc.array(fc.string({ maxLength: 300, size: 'max' }), { maxLength: 120, size: 'max' })
  fc.assert(
    fc.property(lines, (each) => {
      const text = each.join('\n')
      const { head, skipped, tail } = excerpt(text)
      expect(head + text.slice(head.length, head.length + skipped) + tail).toBe(text)
      expect(head.length + tail.length).toBeLessThanOrEqual(8500)
    }),
  )
})

test('a table is shown as it is, whatever its line ends', () => {
  const rows = [
    ['gene', 'note'],
    ['', ''],
    ['EGFR', 'a, b;\t"c"\nd'],
    ['TP53;BAX', '5" disc'],
  ]
  for (const delimiter of [',', '\t'])
    for (const end of ['\n', '\r\n', '\r']) {
      const quoted = (field: string) => (field.includes(delimiter) ? `"${field.replaceAll('"', '""')}"` : field)
      expect(parseRows(rows.map((row) => row.map(quoted).join(delimiter) + end).join(''), delimiter)).toEqual(rows)
    }
  expect(parseRows('name\n1,2-dichloroethane\n', '\t')).toEqual([['name'], ['1,2-dichloroethane']])
  expect(parseRows('pair\nTP53;BAX\n', ',')).toEqual([['pair'], ['TP53;BAX']])
  expect(parseRows('a\t"b\nc\td\n', '\t')).toBeUndefined()
})

test('another separator is taken only where every row agrees with the header', () => {
  expect(parseTable('gene;mean\r\n"a;b";1,5\r\n', ',')).toEqual([
    ['gene', 'mean'],
    ['a;b', '1,5'],
  ])
  expect(parseTable('gene\tmean\nTP53\t1\n', ',')).toEqual([
    ['gene', 'mean'],
    ['TP53', '1'],
  ])
  expect(parseTable('pair\nTP53;BAX\n', ',')).toEqual([['pair'], ['TP53;BAX']])
  expect(parseTable('a;b\nc\n', ',')).toEqual([['a;b'], ['c']])
  expect(parseTable('a;b,c\nd;e,f\n', ',')).toEqual([
    ['a;b', 'c'],
    ['d;e', 'f'],
  ])
})

test('sizes keep three digits', () => {
  expect([0, 999, 1650, 24_049_000].map(formatBytes)).toEqual(['0 B', '999 B', '1.65 kB', '24 MB'])
})
