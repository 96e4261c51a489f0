import { spawn } from 'node:child_process'
import { addAbortListener, once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { esmWrapper, operations } from 'labhost/plugins/protein/contract'
import { HostError, messageOf } from '#sdk'
import { type Order, Provenance, type ToolName } from './tools.ts'

const wrapperOperation = { score_mutations: 'score', fold: 'fold' }

/** Runs the wrapper in a folder of its own, and reads its answer. None of its processes outlives this. */
export async function runBackend(tool: ToolName, order: Order, cancelled: AbortSignal): Promise<object> {
  const { python, model, env, seconds, args } = order
  const cwd = await mkdtemp(join(tmpdir(), 'labhost-protein-'))
  const request = args ? [...args, '--out', cwd] : ['--describe']
  const child = spawn(python, [fileURLToPath(esmWrapper), wrapperOperation[tool], `--model=${model}`, ...request], {
    cwd,
    env: { ...process.env, ...env },
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  function killGroup(): void {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL')
    } catch {
      // It has already gone.
    }
  }
  const overrun = AbortSignal.timeout(seconds * 1000)
  const listeners = [overrun, cancelled].map((signal) => addAbortListener(signal, killGroup))
  child.on('exit', killGroup)
  let log = ''
  child.stderr.setEncoding('utf8').on('data', (more: string) => {
    log = (log + more).slice(-800)
  })

  try {
    const [stdout, [code, signal]] = await Promise.all([text(child.stdout), once(child, 'close')])
    if (code !== 0) throw new Error(`The backend ended with ${signal ?? `status ${code}`}.`)
    return args ? operations[tool].read(stdout) : Provenance.parse(JSON.parse(stdout))
  } catch (error) {
    const problem = overrun.aborted
      ? `The backend ran past its limit of ${seconds} s, and was ended.`
      : messageOf(error)
    throw new HostError(overrun.aborted ? 'timeout' : 'failed', `${problem}\n${log}`.trim())
  } finally {
    for (const listener of listeners) listener[Symbol.dispose]()
    await rm(cwd, { recursive: true, force: true })
  }
}
