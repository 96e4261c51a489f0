// A range of Python's versions, as "requires-python" spells it. A bare version means any release of it.

import { HostError } from '#sdk'

interface Bound {
  operator: string
  parts: number[]
}

export function isInRange(version: string, range: string): boolean {
  const given = version.split('.').map(Number)
  return boundsOf(range).every(({ operator, parts }) => {
    const compared = operator.endsWith('*') ? parts : [0, 1, 2].map((index) => parts[index] ?? 0)
    const order = compared.map((part, index) => Math.sign((given[index] ?? 0) - part)).find(Boolean) ?? 0
    return order === 0 ? /^[=<>]=/.test(operator) : operator.includes(order < 0 ? '<' : '>') || operator.startsWith('!')
  })
}

/** As a spec for conda. With no word on it, the newest Python is left out, since packages take a while to follow. */
export function condaRange(range: string, others: readonly string[]): string {
  const bounds = boundsOf(range).map(
    ({ operator, parts }) => operator.replace('*', '') + parts.join('.') + (operator.endsWith('*') ? '.*' : ''),
  )
  const isChosen = others.some((spec) => /^(.*::)?python\s*[=<>~\d]/.test(spec))
  const usual = !isChosen && ['3.13.99', '3.12.99', '3.11.99', '3.10.99'].some((each) => isInRange(each, range))
  return `python ${['>=3.10', ...bounds.map((each) => each.replace(/^==(.*\*)$/, '$1')), ...(usual ? ['<3.14'] : [])].join(',')}`
}

function boundsOf(range: string): Bound[] {
  return range
    .split(',')
    .filter((clause) => clause.trim())
    .flatMap((clause) => {
      const [, operator = '', numbers, star] =
        /^\s*([<>~!=]=|[<>=])?\s*(\d+(?:\.\d+){0,2})(\.\*)?\s*$/.exec(clause) ?? []
      if (!numbers)
        throw new HostError(
          'invalid_input',
          `"${range}" is no version of Python. Write it as "3.12" or ">=3.11,<3.13".`,
        )
      const parts = numbers.split('.').map(Number)
      if (operator === '~=')
        return [
          { operator: '>=', parts },
          { operator: '==*', parts: parts.slice(0, -1) },
        ]
      if (operator === '' || operator === '=') return { operator: '==*', parts }
      return { operator: star || (operator === '==' && parts.length < 3) ? `${operator}*` : operator, parts }
    })
}
