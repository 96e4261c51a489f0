import { setTimeout as sleep } from 'node:timers/promises'
import { alternate, type Benchmark, type Comparison, milliseconds } from './benchmark.ts'
import { type Jupyter, withJupyterClient } from './jupyter.ts'
import { type Served, timeTrivialCells, withServer } from './served.ts'

async function trivialCell(served: Served, jupyter: Jupyter): Promise<Comparison> {
  const session = await served.open()
  const count = 40
  const sides = await alternate(
    41,
    () => timeTrivialCells(served, session, count),
    async () => (await jupyter('1 + 1', { count })).ms,
  )
  return { work: 'A trivial cell over HTTP', beside: 'jupyter_client', ...sides, unit: 'ms', atMost: 1 }
}

async function printedLines(served: Served, jupyter: Jupyter): Promise<Comparison> {
  const session = await served.open()
  const code = 'for line in range(100_000): print(line)'
  const expected = Array.from({ length: 100_000 }, (_, line) => `${line}\n`).join('')
  const check = (printed: string): void => {
    if (printed !== expected) throw new Error(`Only ${printed.length} of ${expected.length} characters came.`)
  }
  const sides = await alternate(
    15,
    () =>
      milliseconds(async () => {
        const { outputs } = await served.run(session, code)
        check(outputs.map((output) => (output.output_type === 'stream' ? output.text : '')).join(''))
      }),
    async () => {
      const { ms, printed } = await jupyter(code)
      check(printed)
      return ms
    },
  )
  return { work: '100,000 printed lines', beside: 'jupyter_client', ...sides, unit: 'ms', atMost: 0.5 }
}

async function newSession(served: Served, jupyter: Jupyter): Promise<Comparison> {
  const sides = await alternate(
    11,
    async () => {
      let session = ''
      const ms = await milliseconds(async () => {
        session = await served.open()
        await served.run(session, '1 + 1')
      })
      await served.remove(session)
      // The next spare starts meanwhile, and must not slow the baseline.
      await sleep(2000)
      return ms
    },
    async () => (await jupyter('1 + 1', { cold: true })).ms,
  )
  const beside = "jupyter_client's cold start"
  return { work: 'A new session to its first result', beside, ...sides, unit: 'ms', atMost: 0.1 }
}

const benchmark: Benchmark = () =>
  withServer((served) =>
    withJupyterClient(async (jupyter) => [
      await trivialCell(served, jupyter),
      await printedLines(served, jupyter),
      await newSession(served, jupyter),
    ]),
  )

export default benchmark
