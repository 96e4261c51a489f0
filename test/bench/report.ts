import type { Benchmark } from './benchmark.ts'

const rounded = (value: number): number => Number(value.toPrecision(3))

const { default: benchmark }: { default: Benchmark } = await import(`./${process.argv[2]}.bench.ts`)
for (const { work, beside, measured, baseline, unit, atMost } of await benchmark()) {
  const ratio = measured / baseline
  const sides = `${work}: ${rounded(measured)} ${unit} | ${beside}: ${rounded(baseline)} ${unit}`
  const isMet = ratio <= (atMost ?? Number.POSITIVE_INFINITY)
  const verdict = atMost === undefined ? 'none |' : `at most ${atMost}× | ${isMet ? 'met' : 'MISSED'}`
  console.log(`| ${sides} | ${ratio.toFixed(2)}× | ${verdict} |`)
  if (!isMet) process.exitCode = 1
}
