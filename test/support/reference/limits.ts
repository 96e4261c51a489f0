import { parse } from 'yaml'
import { code, plain, source, table } from './markdown.ts'
import { allSettings, isLimit } from './settings.ts'

const sizes = { GiB: 2 ** 30, MiB: 2 ** 20, KiB: 1024 }
const spans = { days: 86_400, h: 3600, min: 60 }

/** The unit is in the name. */
function withUnit(value: number, name: string): string {
  const largest = (units: object, amount: number, least: string) => {
    const [unit, size] = Object.entries(units).find(([, each]) => amount % each === 0) ?? [least, 1]
    return `${(amount / size).toLocaleString('en')} ${unit}`.replace(/^1 days/, '1 day')
  }
  if (/bytes$/i.test(name)) return largest(sizes, value, 'bytes')
  const perSecond = { seconds: 1, ms: 1000, minutes: 1 / 60, days: 1 / 86_400 }[
    /(Seconds|SECONDS|Ms|Minutes|Days)$/.exec(name)?.[0].toLowerCase()
  ]
  if (perSecond) return largest(spans, Math.round(value / perSecond), 's')
  return `${value.toLocaleString('en')}${/chars$/i.test(name) ? ' characters' : ''}`
}

/** The value of a constant in TypeScript or Python, given as `file#name`. */
function constantAt(place: string): string {
  const [file, name] = place.split('#')
  const pattern = RegExp(`\\b${name}(?: =|:) (\\d[\\d_ *.]*(?:[KMG]iB)?)(?=[,}\\n])`)
  const expression = pattern.exec(source(file))?.[1]
  if (!expression) throw new Error(`fixed-limits.yaml names ${place}, which is no number.`)
  return withUnit(new Function(...Object.keys(sizes), `return ${expression}`)(...Object.values(sizes)), name)
}

export function limits() {
  const settable = allSettings()
    .filter(isLimit)
    .map(({ name, default: value, description }) => [
      code(name),
      value ? withUnit(value, name) : '',
      plain(description),
    ])
  const fixed = Object.entries(parse(source('test/support/reference/fixed-limits.yaml'))).flatMap(([area, rows]) => [
    `### ${area}`,
    table(
      ['Limit', 'Value', 'Past it'],
      rows.map((row: string) => {
        const [place, what, past = '`too_large`'] = row.split(' | ')
        return [what, constantAt(place), past]
      }),
    ),
  ])
  return [
    '# Limits',
    'Past a limit, a call fails with [the error](routes.md#errors) `too_large`, unless its row says otherwise. Each argument also has a range, which `labhost methods NAME --json` gives. A cell has no time limit unless you give it one.',
    '## Limits that you can set',
    table(['Setting', 'Default', 'Bounds'], settable),
    '## Fixed limits',
    ...fixed,
  ]
}
