import fc from 'fast-check'
import { expect, test } from 'vitest'
import { escapeInvisible, formatBytes } from './format.ts'
import { excerpt } from './outputs/excerpt.ts'
import { parseRows } from './pages/artifacts/rows.ts'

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

test('a table is the same whatever its separator, line ends and empty rows', () => {
  const rows = [
    ['gene', 'note'],
    ['EGFR', 'a, b; c'],
    ['TP53', '1,5'],
  ]
  for (const separator of [',', ';', '\t'])
    for (const end of ['\n', '\r\n', '\r', '\n\n']) {
      const quoted = (field: string) => (field.includes(separator) ? `"${field}"` : field)
      const text = rows.map((row) => row.map(quoted).join(separator) + end).join('')
      expect(parseRows(text + separator)).toEqual(rows)
      expect(parseRows(`Counts, by gene${end}${text}`).slice(1)).toEqual(rows)
    }
})

test('sizes keep three digits', () => {
  expect([0, 999, 1650, 24_049_000].map(formatBytes)).toEqual(['0 B', '999 B', '1.65 kB', '24 MB'])
})
