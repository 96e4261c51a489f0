import { inert } from '#lib/wording'

interface TestCase {
  name: string
  outcome: 'passed' | 'failure' | 'error'
  message: string
  seconds: number
}

export function toJUnit(suite: string, cases: TestCase[]): string {
  const count = (outcome: TestCase['outcome']): number => cases.filter((each) => each.outcome === outcome).length
  const totals = `tests="${cases.length}" failures="${count('failure')}" errors="${count('error')}"`
  const lines = cases.map(({ name, outcome, message, seconds }) => {
    const text = escapeXml(message)
    const detail = outcome === 'passed' ? `<system-out>${text}</system-out>` : `<${outcome} message="${text}"/>`
    return `    <testcase classname="${escapeXml(suite)}" name="${escapeXml(name)}" time="${seconds}">${detail}</testcase>`
  })
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals}>`,
    `  <testsuite name="${escapeXml(suite)}" ${totals}>`,
    ...lines,
    '  </testsuite>',
    '</testsuites>',
    '',
  ].join('\n')
}

/** XML cannot hold control characters or noncharacters at all, not even as references. */
function escapeXml(text: string): string {
  return inert(text)
    .replace(/[\ufffe\uffff]/g, '\ufffd')
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`)
}
