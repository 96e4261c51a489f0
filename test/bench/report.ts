import type { Benchmark } from './benchmark.ts'

const { default: benchmark }: { default: Benchmark } = await import(`./${process.argv[2]}.bench.ts`)
process.send?.(await benchmark())
