import type { Cell } from 'labhost/plugins/kernel/contract'
import { alternate, type Benchmark, withHost } from './benchmark.ts'

const rounds = 15
const calls = 1000

const timers = {
  python: `import time
began = time.perf_counter()
for _ in range(${calls}): host.todo_read()
print((time.perf_counter() - began) * 1000 / ${calls})`,
  r: `cat(system.time(for (n in seq_len(${calls})) host$todo_read())[["elapsed"]] * 1000 / ${calls})`,
}

const benchmark: Benchmark = () =>
  withHost({ sandbox: 'required' }, async (host) => {
    async function time(language: keyof typeof timers): Promise<number> {
      const { status, outputs } = await host.call<Cell>('kernel.execute', { code: timers[language], language })
      if (status !== 'ok') throw new Error(JSON.stringify(outputs))
      return Number(outputs.find((output) => output.output_type === 'stream')?.text)
    }
    const sides = await alternate(
      rounds,
      () => time('r'),
      () => time('python'),
    )
    const audited = [...host.audit({ method: 'todo_read', status: 'ok' })].length
    if (audited !== 2 * rounds * calls) throw new Error(`Only ${audited} calls were audited.`)
    const beside = 'one from Python, and 1 ms'
    return [{ work: 'An audited call from R', beside, ...sides, baseline: sides.baseline + 1, unit: 'ms', atMost: 1 }]
  })

export default benchmark
