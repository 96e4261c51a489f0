import { createTestHost, type TestHost, type TestHostOptions } from 'labhost/testing'

/** One row of the report. Both sides are measured in the same run, so the ratio means something anywhere. */
export interface Comparison {
  work: string
  beside: string
  measured: number
  baseline: number
  unit: string
  /** The highest ratio that meets the target, if there is one. */
  atMost?: number
}

/** What each `NAME.bench.ts` exports by default. */
export type Benchmark = () => Promise<Comparison[]>

export const python = process.env.LABHOST_TEST_PYTHON ?? 'python3'

export async function withHost<Result>(
  options: TestHostOptions,
  work: (host: TestHost) => Promise<Result>,
): Promise<Result> {
  const host = await createTestHost({ ...options, env: { LABHOST_KERNEL_PYTHON: python, ...options.env } })
  return work(host).finally(() => host.close())
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN
}

export async function milliseconds(work: () => unknown): Promise<number> {
  const began = performance.now()
  await work()
  return performance.now() - began
}

/** Takes turns between the two sides, so that a busy moment on the machine falls on both. */
export async function alternate(
  rounds: number,
  measure: () => Promise<number>,
  measureBaseline: () => Promise<number>,
): Promise<Pick<Comparison, 'measured' | 'baseline'>> {
  const measured: number[] = []
  const baseline: number[] = []
  for (let round = 0; round < rounds; round++) {
    measured.push(await measure())
    baseline.push(await measureBaseline())
  }
  return { measured: median(measured), baseline: median(baseline) }
}
