import fc from 'fast-check'
import { expect, test } from 'vitest'
import { foldedOutput, scoredOutput } from '../../test/support/wrapper-output.ts'
import { readFolded, readScored } from './markers.ts'
import { readPositions, readSequence } from './sequence.ts'

test('a sequence reads the same however it is wrapped, cased or headed', () => {
  const around = fc.record({
    header: fc.constantFrom('', '>sp|P1|X B*Z', '\ufeff>one', '\n>one'),
    end: fc.constantFrom('\n', '\r\n', '\r', ' \n\n'),
    width: fc.integer({ min: 1, max: 70 }),
  })
  fc.assert(
    fc.property(fc.stringMatching(/^[ACDEFGHIKLMNPQRSTVWY]{1,200}$/), around, (sequence, { header, end, width }) => {
      const lines = sequence.toLowerCase().match(new RegExp(`.{1,${width}}`, 'g'))
      expect(readSequence([header, ...lines, ''].join(end), 200)).toBe(sequence)
    }),
  )
  expect(readSequence('  1 mktay iakqr\n 11 qi', 200)).toBe('MKTAYIAKQRQI')
})

test.each([
  ['>one\nMKT\nAXY', '"X" at position 5'],
  ['MKT*', '"*" at position 4'],
  ['MK-T', '"-" at position 3'],
  ['MKſ', '"ſ" at position 3'],
  ['1 MKT\n7 AY', '"7" at position 4'],
  ['>one\nMK\n>two\nTA', 'more than one FASTA record'],
  ['>one\n', 'no residues'],
  ['A'.repeat(11), 'more than 10 residues'],
])('%j is refused', (text, message) => {
  expect(() => readSequence(text, 10)).toThrow(message)
})

test('positions count from 1, and stay within the sequence', () => {
  expect(readPositions('7; 2 – 4, 3', 7)).toEqual([2, 3, 4, 7])
  for (const positions of [[0], [8], [-1], '4-2', 'K2', [], ''])
    expect(() => readPositions(positions, 7)).toThrow('position')
})

test.each([
  [foldedOutput(), readFolded],
  [scoredOutput(), readScored],
])('output is read from between noise, and never when it is cut off: %#', (output, read) => {
  expect(read(`step 1 {"mean_score": 9}\n${output}bye\n`.replaceAll('\n', '\r\n'))).toEqual(read(output))
  for (let length = 0; length < output.trimEnd().length; length++)
    expect(() => read(output.slice(0, length))).toThrow('cut off')
})

test.each([
  ['-1.5', 'NaN', 'is not JSON'],
  ['"mean_score"', '"mean"', 'bad at "mean_score"'],
  ['===END_MUT_RESULT_JSON===', '', 'no ===END_MUT_RESULT_JSON==='],
  ['===PROVENANCE_JSON===', 'Warning: slow\n===PROVENANCE_JSON===', 'not whole base64'],
  ['===PROVENANCE_JSON===', '===MUT_CSV_B64===', 'twice'],
])('output with %s as %j is refused', (right, wrong, message) => {
  expect(() => readScored(scoredOutput().replace(right, wrong))).toThrow(message)
})
