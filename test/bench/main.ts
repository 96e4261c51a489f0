import { fork } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { parseArgs } from 'node:util'
import type { Comparison } from './benchmark.ts'

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '1' } },
  allowPositionals: true,
})
const runs = Number(values.runs)
const all = readdirSync(new URL('.', import.meta.url)).flatMap((file) => /^(.*)\.bench\.ts$/.exec(file)?.[1] ?? [])
const unknown = positionals.find((name) => !all.includes(name))
if (unknown || !Number.isInteger(runs) || runs < 1) {
  console.error(`Usage: npm run bench -- [--runs COUNT] [NAME…], where a name is one of: ${all.join(', ')}.`)
  process.exit(2)
}

const ratioOf = ({ measured, baseline }: Comparison): number => measured / baseline
const titleOf = ({ work, beside }: Comparison): string => `${work}, ${beside}`
const rounded = (value: number): number => Number(value.toPrecision(3))

/** A process each, so that none inherits another's memory or warm code. */
async function runOnce(name: string): Promise<Comparison[]> {
  let rows: Comparison[] = []
  const child = fork(new URL('report.ts', import.meta.url), [name]).on('message', (sent: Comparison[]) => {
    rows = sent
  })
  if ((await once(child, 'close'))[0] !== 0) process.exitCode = 1
  return rows
}

/** One row, as each run found it. The run with the median ratio is the one that counts. */
function print(found: Comparison[]): void {
  const sorted = found.toSorted((a, b) => ratioOf(a) - ratioOf(b))
  const row = sorted[Math.floor(sorted.length / 2)] as Comparison
  const { work, beside, measured, baseline, unit, atMost } = row
  const sides = `${work}: ${rounded(measured)} ${unit} | ${beside}: ${rounded(baseline)} ${unit}`
  const spread = runs > 1 ? ` (${sorted.map((each) => ratioOf(each).toFixed(2)).join(', ')})` : ''
  const isMet = ratioOf(row) <= (atMost ?? Number.POSITIVE_INFINITY)
  const verdict = atMost === undefined ? 'none |' : `at most ${atMost}× | ${isMet ? 'met' : 'MISSED'}`
  console.log(`| ${sides} | ${ratioOf(row).toFixed(2)}×${spread} | ${verdict} |`)
  if (!isMet) process.exitCode = 1
}

console.log('| Work | Beside | Ratio | Target | |\n|---|---|---|---|---|')
for (const name of positionals.length > 0 ? positionals : all) {
  const rows: Comparison[] = []
  for (let run = 0; run < runs; run++) rows.push(...(await runOnce(name)))
  for (const title of new Set(rows.map(titleOf))) print(rows.filter((row) => titleOf(row) === title))
}
