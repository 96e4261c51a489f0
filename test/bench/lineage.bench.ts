import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { developmentPython, lineage } from '../../scripts/python.js'
import { afterRestoring, analysisOf, makeData } from '../support/lineage/analysis.ts'
import { alternate, type Benchmark, type Comparison, milliseconds } from './benchmark.ts'
import { type Jupyter, withJupyterClient } from './jupyter.ts'
import { type Served, timeTrivialCells, withServer } from './served.ts'

/** The first round, in which numba compiles, is left out on both sides. */
async function analysis(folder: string): Promise<Comparison> {
  const python = await developmentPython(lineage)
  execFileSync(python, ['-c', makeData], { cwd: folder })
  const { mistake: _, ...first } = analysisOf(folder)
  const cells = [...Object.values(first), ...afterRestoring(folder)]
  const timeAll = (run: (code: string) => Promise<unknown>) => () =>
    milliseconds(async () => {
      for (const code of cells) await run(code)
    })
  const compare = async (served: Served, jupyter: Jupyter) => {
    const session = await served.open()
    await jupyter(`import os; os.chdir("${folder}")`)
    const sides = [timeAll((code) => served.run(session, code)), timeAll(jupyter)] as const
    await Promise.all(sides.map((side) => side()))
    return alternate(11, ...sides)
  }
  const sides = await withServer(
    (served) => withJupyterClient((jupyter) => compare(served, jupyter), python),
    ['--mount', folder],
    { LABHOST_KERNEL_PYTHON: python },
  )
  return { work: 'A scanpy analysis of 3,000 cells', beside: 'plain ipykernel', ...sides, unit: 'ms', atMost: 1.05 }
}

async function pureLoop(served: Served, jupyter: Jupyter): Promise<Comparison> {
  const session = await served.open()
  // Where a name falls in a process's table of globals changes the time by some percent, so each round has its own.
  let round = 0
  const code = () => `t${round} = 0\nfor n${round} in range(3_000_000):\n    t${round} += abs(n${round++} - 7) % 3`
  const sides = await alternate(
    41,
    () => milliseconds(() => served.run(session, code())),
    async () => (await jupyter(code())).ms,
  )
  return { work: 'A pure-Python loop', beside: 'plain ipykernel', ...sides, unit: 'ms', atMost: 1.02 }
}

async function trivialCell(served: Served, code: string): Promise<Comparison> {
  const [followed, plain] = [await served.open(), await served.open()]
  await served.run(plain, 'del get_ipython().run_ast_nodes')
  const sides = await alternate(
    81,
    () => timeTrivialCells(served, followed, 20, code),
    () => timeTrivialCells(served, plain, 20, code),
  )
  return {
    work: `The cell \`${code}\``,
    beside: 'with its statements not followed',
    ...sides,
    unit: 'ms',
    atMost: 1.05,
  }
}

async function samples(served: Served, folder: string): Promise<Comparison[]> {
  mkdirSync(join(folder, 'samples'))
  for (let each = 0; each < 2500; each++) writeFileSync(join(folder, 'samples', `${each}.txt`), `${each}`)
  let edges = 0
  const loopOver = (count: number) => async () => {
    const session = await served.open()
    await served.run(session, '1')
    const code = `for n in range(${count}):
    value = int(open(f"${folder}/samples/{n}.txt").read())
    with open(f"{n}.out", "w") as file: file.write(str(value * 2))
    host.save_artifact(f"{n}.out")`
    const ms = await milliseconds(() => served.run(session, code))
    const sql = 'SELECT count(*) AS n FROM my_lineage_edges'
    if (count === 2500) edges = (await served.call<{ n: number }[]>(session, 'query', { sql }))[0]?.n ?? Number.NaN
    await served.remove(session)
    return ms
  }
  const sides = await alternate(3, loopOver(2500), loopOver(250))
  if (edges < 2500) throw new Error(`Only ${edges} inputs were recorded.`)
  return [
    { work: 'A loop that saves a result for each of 2,500 samples', beside: '250', ...sides, unit: 'ms', atMost: 11 },
    { work: 'What its lineage takes', beside: 'one each', measured: edges, baseline: 2500, unit: 'edges', atMost: 1.1 },
  ]
}

const benchmark: Benchmark = async () => {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  const quick = async (served: Served) => [
    await withJupyterClient((jupyter) => pureLoop(served, jupyter)),
    await trivialCell(served, '1 + 1'),
    await trivialCell(served, 'x = 1'),
    ...(await samples(served, folder)),
  ]
  try {
    return [await analysis(folder), ...(await withServer(quick, ['--mount', folder]))]
  } finally {
    rmSync(folder, { recursive: true })
  }
}

export default benchmark
