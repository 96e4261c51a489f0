import { setTimeout as sleep } from 'node:timers/promises'
import type { Cell } from 'labhost/plugins/kernel/contract'
import { alternate, type Benchmark, type Comparison } from './benchmark.ts'
import { type Served, timeTrivialCells, withServer } from './served.ts'

const floods = {
  lines: 'print("x" * 80)',
  'flushed lines': 'print("x" * 80, flush=True)',
  megabytes: 'print("x" * 1_000_000, flush=True)',
  displays: 'display({"text/html": "<b>x</b>"}, raw=True)',
}

async function besideFlood(served: Served, name: string, statement: string): Promise<Comparison> {
  const [quiet, noisy] = [await served.open(), await served.open()]
  for (const session of [quiet, noisy]) await served.run(session, '1')
  const timeCells = (): Promise<number> => timeTrivialCells(served, quiet, 40)
  const whileFlooded = async (): Promise<number> => {
    const { cell_id } = await served.call<Cell>(noisy, 'kernel.execute', { code: `while True: ${statement}`, wait: 0 })
    await sleep(500)
    const ms = await timeCells()
    await served.call(noisy, 'kernel.interrupt')
    const { status, outputs } = await served.call<Cell>(noisy, 'kernel.result', { cell_id })
    if (status !== 'interrupted' || outputs.length < 2) throw new Error(`The flood of ${name} ended as ${status}.`)
    return ms
  }
  const sides = await alternate(7, whileFlooded, timeCells)
  for (const session of [quiet, noisy]) await served.remove(session)
  return { work: `A trivial cell beside a flood of ${name}`, beside: 'a quiet host', ...sides, unit: 'ms', atMost: 3 }
}

const benchmark: Benchmark = () =>
  withServer(async (served) => {
    const rows: Comparison[] = []
    for (const [name, statement] of Object.entries(floods)) rows.push(await besideFlood(served, name, statement))
    return rows
  })

export default benchmark
