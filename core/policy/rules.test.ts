import fc from 'fast-check'
import { expect, test } from 'vitest'
import { escapeGlob, matchesGlob } from '#lib/glob'
import { decidingRule } from './rules.ts'

const rule = (decision: string, method: string, target = '*', scope = 'global') => ({
  id: 'r',
  decision,
  method,
  target,
  scope,
})
const call = { method: 'bash', target: 'git status' }

test('a glob agrees with the regular expression that it stands for', () => {
  const text = (...unit: string[]) => fc.string({ unit: fc.constantFrom(...unit), maxLength: 8 })
  fc.assert(
    fc.property(text('a', '/', '🧬', '*', '?'), text('a', '/', '🧬', '\n'), (pattern, subject) => {
      const expression = new RegExp(`^${pattern.replaceAll('?', '.').replaceAll('*', '.*')}$`, 'su')
      expect(matchesGlob(pattern, subject)).toBe(expression.test(subject))
    }),
    { numRuns: 3000 },
  )
})

test('an escaped text matches itself and nothing else', () => {
  const text = fc.string({ unit: fc.constantFrom('a', '*', '?', '\\'), minLength: 1, maxLength: 4 })
  fc.assert(
    fc.property(text, text, (a, b) => matchesGlob(escapeGlob(a), a) && matchesGlob(escapeGlob(a), b) === (a === b)),
  )
})

test('many stars cannot stall a match', () => {
  expect(matchesGlob(`${'*a'.repeat(30)}b`, 'a'.repeat(50_000))).toBe(false)
})

test.each([
  ['any deny', rule('deny', '*'), rule('allow', 'bash', 'git status', 'session')],
  ['a named method', rule('ask', 'bash'), rule('allow', 'ba*', 'git status', 'session')],
  ['a target', rule('allow', 'bash', 'g*'), rule('ask', 'bash', '*', 'session')],
  ['a longer pattern', rule('ask', 'bash', 'git s*'), rule('allow', 'bash', 'git *', 'session')],
  ['a narrower scope', rule('allow', 'bash', '*', 'session'), rule('ask', 'bash', '*', 'project')],
])('%s wins, whichever is newer', (_, winner, loser) => {
  expect(decidingRule([winner, loser], call)).toBe(winner)
  expect(decidingRule([loser, winner], call)).toBe(winner)
})

test('of two equals the newer wins, and with no match there is no rule', () => {
  expect(decidingRule([rule('allow', 'bash'), rule('ask', 'bash')], call)?.decision).toBe('ask')
  expect(decidingRule([rule('deny', 'bash', 'rm *'), rule('deny', 'web_*')], call)).toBeUndefined()
})

test('a part of a compound target can be denied, and no prefix allows the whole', () => {
  const compound = { method: 'bash', target: 'git status; rm x', aliases: ['git status', 'rm x'], compound: true }
  const decision = (...rules) => decidingRule(rules, compound)?.decision
  expect(decision(rule('allow', 'bash'), rule('deny', 'bash', 'rm *'))).toBe('deny')
  expect(decision(rule('allow', 'bash', 'git *'), rule('allow', 'bash', 'git status'))).toBeUndefined()
  expect(decision(rule('allow', 'bash', 'git status; rm x'))).toBe('allow')
})
