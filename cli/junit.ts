import { inert } from '#lib/wording'
import type { CanaryResult } from '../plugins/science/contract.ts'

const suite = 'labhost canary'
const faults: Record<string, string> = { drift: 'failure', unreachable: 'error' }

export function toJUnit(results: CanaryResult[]): string {
  const count = (fault: string): number => results.filter(({ status }) => faults[status] === fault).length
  const totals = `tests="${results.length}" failures="${count('failure')}" errors="${count('error')}"`
  const lines = results.map(({ id, status, message, duration_ms }) => {
    const text = escapeXml(`${status}: ${message}`)
    const detail = faults[status] ? `<${faults[status]} message="${text}"/>` : `<system-out>${text}</system-out>`
    return `    <testcase classname="${suite}" name="${escapeXml(id)}" time="${duration_ms / 1000}">${detail}</testcase>`
  })
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals}>`,
    `  <testsuite name="${suite}" ${totals}>`,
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
