import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { python } from './benchmark.ts'

export type Jupyter = (
  code: string,
  how?: { count?: number; cold?: boolean },
) => Promise<{ ms: number; printed: string }>

export async function withJupyterClient<Result>(
  work: (jupyter: Jupyter) => Promise<Result>,
  program = python,
  { kernelspec = 'python3', ...options }: { kernelspec?: string; cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<Result> {
  const script = fileURLToPath(new URL('jupyter_baseline.py', import.meta.url))
  const child = spawn(program, [script, kernelspec], { ...options, stdio: ['pipe', 'pipe', 'ignore'] })
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]()
  const exited = once(child, 'exit')
  try {
    return await work(async (code, { count = 1, cold = false } = {}) => {
      child.stdin.write(`${JSON.stringify({ code, count, cold })}\n`)
      return JSON.parse((await answers.next()).value)
    })
  } finally {
    child.stdin.end()
    await exited
  }
}
