import { parseXml } from '@rgrove/parse-xml'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { textOfXml, withoutTags } from './markup.ts'

const math = (inner) => `<mml:math>\n ${inner.replace(/<(\/?)/g, '<$1mml:')} </mml:math>`

test.each([
  ['10<sup>6</sup> per ml', '10^6 per ml'],
  ['10<sup>-3</sup> M', '10^-3 M'],
  ['10<sup>-</sup><sup>3 </sup>M', '10^-3 M'],
  ['<sup>18</sup>F, Ca<sup>2+</sup> and H<sub>2</sub>O', '^18F, Ca^2+ and H_2O'],
  ['log<sub>2</sub>8 and <i>x<sub>i</sub></i>y', 'log_{2}8 and x_{i}y'],
  ['2<sup>-ΔΔC<sub>t</sub></sup> in Apoe<sup>-/-</sup> mice', '2^{-ΔΔC_t} in Apoe^{-/-} mice'],
  ['Taxol<sup>®</sup>', 'Taxol®'],
  ['<jats:p>Day 1</jats:p><jats:p>5 mg, 10<jats:sup>9</jats:sup><br/>2</jats:p>', 'Day 1 5 mg, 10^9 2'],
  [math('<msup> <mn>10</mn> <mrow> <mo>-</mo> <mn>3</mn> </mrow> </msup>'), '10^-3'],
  [math('<mn>2</mn><mfrac><mn>1</mn><mrow><mi>n</mi><mo>+</mo><mn>1</mn></mrow></mfrac>'), '2(1/(n+1))'],
  [math('<msqrt><mn>2</mn></msqrt><mo>+</mo><mroot><mn>8</mn><mn>3</mn></mroot>'), 'sqrt(2)+8^{1/3}'],
  [math('<msubsup><mi>R</mi><mn>0</mn><mn>2</mn></msubsup>'), 'R_0^2'],
  [math('<mmultiscripts><mi>C</mi><mprescripts/><none/><mn>13</mn></mmultiscripts>'), '^13C'],
  [math('<mfenced open="[" close="]"><mn>1</mn><mn>2</mn></mfenced>'), '[1, 2]'],
  [math('<semantics><mn>5</mn><annotation>5</annotation></semantics>'), '5'],
])('%s reads as %s, in XML and in text', (markup, meaning) => {
  expect(textOfXml(parseXml(`<title>${markup}</title>`))).toBe(meaning)
  expect(withoutTags(markup)).toBe(meaning)
})

test('tags count in any case, escaped, and around one that is left open', () => {
  expect(withoutTags('10<SUP>6</SUP>, 10&lt;sup&gt;7&lt;/sup&gt;, <i>the mean <p></i>')).toBe(
    '10^6, 10^7, the mean <p>',
  )
})

test.each(['p < 0.05 and n > 3', 'a<b and c>d', 'the mean <p> and <i|j>', 'c.68A>G <DEL>', '  C/C=C\\C\n'])(
  '%j holds no markup, and stays',
  (text) => expect(withoutTags(text)).toBe(text),
)

test('however tags are nested or left open, the digits all stay, in order', () => {
  const piece = fc.constantFrom(...'<sup> </sup> <sub> </sub> <i> </i> <jats:p> </jats:p> 1 2 3'.split(' '))
  const digits = (text) => text.replace(/\D/g, '')
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 300, size: 'max' }), (pieces) => {
      expect(digits(withoutTags(pieces.join('')))).toBe(digits(pieces.join('')))
    }),
  )
})
