import fc from 'fast-check'
import { HostError } from 'labhost'
import { operations } from 'labhost/plugins/protein/contract'
import { expect, test } from 'vitest'
import { damaged, mangled, unlessRefused } from '../../test/support/fuzz/values.ts'
import { tools } from './tools.ts'

const sequence = '>sp|P1\nMKTAY\niakqr'
const isRefusal = (error: Error) => error instanceof HostError && ['invalid_input', 'too_large'].includes(error.code)

test.each([
  ['fold', { sequence, name: 'one', cycle: 3 }, ['--cycle', '3', '--step', '40']],
  ['score_mutations', { sequence, name: 'one', positions: '1,3-5' }, ['--positions', '1,3,4,5']],
])('a call of %s is refused, or gives the backend only residues and its own options', (tool, good, own) => {
  const texts = Object.entries(good).map(([key, text]) => mangled(`${text}`).map((odd) => ({ ...good, [key]: odd })))
  function requestOf(given: unknown) {
    const { data } = tools[tool].input.safeParse(given)
    return data?.sequence && unlessRefused(() => operations[tool].request(data), isRefusal)
  }
  expect(requestOf(good)).toEqual({ length: 10, args: ['--seq', 'MKTAYIAKQR', '--name', 'one', '--gpu', '0', ...own] })
  expect(requestOf({ ...good, name: '--out' }).args).toContain('--name=--out')

  const counts = { accepted: 0, refused: 0 }
  fc.assert(
    fc.property(fc.oneof(damaged(good), ...texts), (given) => {
      const request = requestOf(given)
      counts[request ? 'accepted' : 'refused']++
      if (!request) return
      const { args, length } = request
      expect(args.slice(0, 2)).toEqual(['--seq', expect.stringMatching(`^[ACDEFGHIKLMNPQRSTVWY]{${length}}$`)])
      expect(args.filter((arg) => /^-(?!-(seq|name|gpu|cycle|step|positions)(=|$))|\0/.test(arg))).toEqual([])
    }),
  )
  expect(Math.min(counts.accepted, counts.refused)).toBeGreaterThan(5)
})
