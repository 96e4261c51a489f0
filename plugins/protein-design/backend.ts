import { mkdtemp } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { isAbsolute, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { esmWrapper, type Folded, operations, type Scored } from 'labhost/plugins/protein/contract'
import { supervise, untilExit, Watchdog } from '#lib/process-tree'
import { type Environment, HostError, messageOf, type PluginContext, trustedPath, trustedProgram, z } from '#sdk'
import { type Options, pythonVariable, type ToolName } from './tools.ts'

export const Provenance = z.looseObject({
  checkpoint_sha256: z.string(),
  wrapper_sha256: z.string(),
  versions: z.record(z.string(), z.string()),
})
export type Provenance = z.output<typeof Provenance>

export interface Backend {
  python: string
  model: string
  /** Which wrapper, libraries and checkpoint would run. */
  describe(): Promise<Provenance>
  run(args: string[]): Promise<Folded | Scored>
}

const wrapperOperation = { score_mutations: 'score', fold: 'fold' }
/** What torch and the hub's client read, beyond what every MCP server gets. */
const backendVariable = /^(HF_|CUDA_|OMP_|MKL_|PYTORCH_|LD_LIBRARY_PATH$|SSL_CERT_|(https?|no)_proxy$)/i
const logChars = 800

export function backendOf(
  { options, settings }: Pick<PluginContext<Options>, 'options' | 'settings'>,
  tool: ToolName,
  server: { env: Environment; signal: AbortSignal },
): Backend {
  const given = settings.env[pythonVariable] ?? ''
  const python = isAbsolute(given) ? trustedPath(given, settings) : trustedProgram(given, settings)
  if (!python) throw new HostError('unavailable', `Set ${pythonVariable} to the full path of a Python that has torch.`)
  const model = isAbsolute(options.models[tool]) ? trustedPath(options.models[tool], settings) : options.models[tool]
  const variables = Object.entries(settings.env).filter(([name]) => backendVariable.test(name))
  const command = { program: python, env: { ...server.env, ...Object.fromEntries(variables) } }
  const seconds = options.backendSeconds

  /** Runs the wrapper in a folder of its own. Neither that nor any of its processes outlives this. */
  async function runWrapper<Result>(request: string[], read: (stdout: string) => Result): Promise<Result> {
    const cwd = await mkdtemp(join(tmpdir(), 'labhost-protein-'))
    const args = [fileURLToPath(esmWrapper), wrapperOperation[tool], `--model=${model}`, ...request, '--out', cwd]
    const overrun = AbortSignal.timeout(Math.ceil(seconds * 1000))
    let [stdout, log] = ['', '']
    function onOutput(text: string, stream: string): void {
      if (stream === 'stdout') stdout += text
      else log = (log + text).slice(-logChars)
    }
    try {
      const running = await supervise({ ...command, args, cwd }, { watchdog: new Watchdog({ scratch: cwd }), onOutput })
      await untilExit(running, AbortSignal.any([server.signal, overrun]))
      const { code, signal } = await running.exited
      if (code !== 0) throw new Error(`The backend ended with ${signal ?? `status ${code}`}.`)
      return read(stdout)
    } catch (error) {
      server.signal.throwIfAborted()
      const problem = overrun.aborted
        ? `The backend ran past its limit of ${seconds} s, and was ended.`
        : messageOf(error)
      throw new HostError(overrun.aborted ? 'timeout' : 'failed', `${problem}\n${log}`.trim())
    }
  }

  return {
    python,
    model,
    describe: () => runWrapper(['--describe'], (stdout) => Provenance.parse(JSON.parse(stdout))),
    run: (args) => runWrapper<Folded | Scored>(args, operations[tool].read),
  }
}
