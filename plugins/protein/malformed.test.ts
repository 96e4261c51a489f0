import fc from 'fast-check'
import { HostError } from 'labhost'
import { expect, test } from 'vitest'
import { brokenJson, mangled, unlessRefused } from '../../test/support/fuzz/values.ts'
import { foldedOutput, scoredOutput } from '../../test/support/wrapper-output.ts'
import { Folded, readFolded, readScored, Scored } from './markers.ts'

const isUnusable = (error: Error) => error instanceof HostError && /output cannot be used/.test(error.message)

test.each([
  ['fold', foldedOutput(), readFolded, Folded],
  ['score_mutations', scoredOutput(), readScored, Scored],
])('what a wrapper prints for %s is a whole result, or is refused', (_, good, read, Result) => {
  const [json] = /^\{.*/m.exec(good)
  const lines = good.split('\n')
  const output = fc.oneof(
    mangled(good, lines),
    fc.shuffledSubarray(lines, { minLength: lines.length - 1 }).map((some) => some.join('\n')),
    brokenJson(JSON.parse(json)).map((other) => good.replace(json, () => other)),
  )
  const outcomes = new Set()
  fc.assert(
    fc.property(output, (text) => {
      const result = unlessRefused(() => read(text), isUnusable)
      outcomes.add(result ? 'read' : 'refused')
      if (result) Result.parse(result)
    }),
    { examples: [[`Loading\n${good}`]] },
  )
  expect(outcomes).toEqual(new Set(['read', 'refused']))
})
