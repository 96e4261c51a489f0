import { expect, test } from 'vitest'
import { readableText } from './outputs.ts'

const bare = { 'text/plain': '<some.Thing at 0x7f3a>' }
const html = (source: string) => readableText({ ...bare, 'text/html': source })

test('an object with no text of its own is read in its other forms', () => {
  expect(readableText({ 'text/plain': '<IPython.core.display.Latex object>', 'text/latex': '$x^2$' })).toBe('$x^2$')
  expect(readableText({ ...bare, 'application/json': { a: 1 } })).toBe('{"a":1}')
  expect(readableText({ 'text/plain': '   a\n0  1', 'text/html': '<table></table>' })).toBe('   a\n0  1')
  expect(readableText(bare)).toBe(bare['text/plain'])
})

test('HTML keeps its words and exponents, and loses its styles', () => {
  expect(html('<style>p {color: red}</style><p>10<sup>6</sup> &lt; CO<sub>2</sub>\n <b>now</b><p>Next')).toBe(
    '10^6 < CO_2 now\nNext',
  )
})

test("a table's values stay in their columns under cells that span", () => {
  const rows = ['<th colspan=2>key<th>n', '<th rowspan=2>a<th>x<td>1', '<th>y<td><div>2</div>']
  expect(html(`<table>${rows.map((row) => `<tr>${row}</tr>`).join('\n')}</table>`)).toBe(
    '| key | | n\n| a | x | 1\n| | y | 2',
  )
})

test('what only a script draws is said to be missing', () => {
  expect(html('<div id="map"></div><script>draw()</script>')).toMatch(/^\[Interactive output/)
})

test('a plotly figure is summarised, whether its arrays are lists or packed', () => {
  const bdata = Buffer.from(Float64Array.from({ length: 100 }, (_, index) => index / 2 - 1).buffer).toString('base64')
  const data = [{ type: 'bar', name: 'dose', x: ['a', 'b'], y: { dtype: 'f8', bdata } }]
  const text = readableText({ 'application/vnd.plotly.v1+json': { data, layout: { title: { text: 'Response' } } } })
  expect(text.split('\n').slice(1)).toEqual([
    '  title: Response',
    '  bar "dose": x = ["a", "b"]; y = 100 values from -1 to 48.5',
  ])
})
