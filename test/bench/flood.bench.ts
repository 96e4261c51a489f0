import { type Benchmark, withHost } from './benchmark.ts'

/** The peak of the host's resident memory, in MB, while a cell prints this many characters. */
function peakWhilePrinting(characters: number): Promise<number> {
  return withHost({}, async (host) => {
    await host.run('1')
    globalThis.gc?.()
    let peak = 0
    const sampler = setInterval(() => {
      peak = Math.max(peak, process.memoryUsage.rss())
    }, 5)
    const { status, truncated } = await host.run(`print("x" * ${characters})`).finally(() => clearInterval(sampler))
    if (status !== 'ok' || !truncated) throw new Error(`The cell ended as ${status}.`)
    return peak / 1e6
  })
}

const benchmark: Benchmark = async () => {
  const baseline = await peakWhilePrinting(4e7)
  const measured = await peakWhilePrinting(4e8)
  return [
    { work: 'Peak memory while a cell prints 400 MB', beside: '40 MB', measured, baseline, unit: 'MB', atMost: 1.5 },
  ]
}

export default benchmark
