import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { alternate, type Benchmark, python } from './benchmark.ts'
import { type Jupyter, withJupyterClient } from './jupyter.ts'
import { command } from './served.ts'

async function timeTrivialCells(jupyter: Jupyter): Promise<number> {
  return (await jupyter('1 + 1', { count: 40 })).ms
}

const benchmark: Benchmark = async () => {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  const cwd = join(folder, 'work')
  const variables = {
    LABHOST_DATA_DIR: join(folder, 'data'),
    LABHOST_KERNEL_PYTHON: python,
    LABHOST_SANDBOX: 'required',
  }
  const env = { ...process.env, ...variables, JUPYTER_DATA_DIR: join(folder, 'jupyter') }
  try {
    mkdirSync(cwd)
    execFileSync(process.execPath, [command, 'kernelspec', 'install'], { env })
    const sides = await withJupyterClient((plain) =>
      withJupyterClient(
        async (ours) => {
          if ((await ours('print(host.capabilities()["sandbox"]["mode"])')).printed.includes('required'))
            return alternate(
              41,
              () => timeTrivialCells(ours),
              () => timeTrivialCells(plain),
            )
          throw new Error('The kernelspec did not start labhost.')
        },
        python,
        { kernelspec: 'labhost', cwd, env },
      ),
    )
    return [{ work: 'A trivial cell through the kernelspec', beside: 'ipykernel', ...sides, unit: 'ms', atMost: 1.5 }]
  } finally {
    rmSync(folder, { recursive: true })
  }
}

export default benchmark
