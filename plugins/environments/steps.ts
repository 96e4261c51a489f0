import { cpSync, existsSync, realpathSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import {
  type BuildStep,
  environmentBeyondCells,
  type Installing,
  packageSources,
  packageVariables,
} from 'labhost/plugins/sandbox/contract'
import { readSmallFile } from '#lib/no-follow/file'
import { orElse } from '#lib/or-else'
import { MiB } from '#lib/quantities'
import { progressOf } from '#lib/set-up-steps'
import { describeIssues } from '#lib/wording'
import { HostError, trustedProgram, z } from '#sdk'
import { buildEnvironment, builtPython } from './bootstrap.ts'
import type { Context } from './needs.ts'
import { type Python, pythonBehind, pythonsHere } from './pythons.ts'
import type { Store } from './store.ts'

const tools = { packages: ['uv', 'py-rattler', 'packaging', 'pyyaml', 'tomli'], module: 'uv' }

const Refusal = z.object({
  error: z.object({ code: z.enum(['invalid_input', 'not_found', 'failed']), message: z.string() }),
})

interface Step<Output extends z.ZodType>
  extends Partial<Pick<BuildStep, 'readable' | 'writable' | 'readsProject' | 'isOnline'>> {
  /** A module of `labhost_environments`. */
  name: 'read_spec' | 'solve_conda' | 'solve_pypi' | 'download' | 'install_conda' | 'install_pypi'
  input: object
  output: Output
  /** Without them it runs on any Python, so packages that are at hand install with no network. */
  needsTools: boolean
  /** Is given the step's folder, before that goes. */
  collect?(folder: string): Promise<void>
}

/** Runs the steps of a build, each in a sandbox of its own, since a package's build or its install may run its code. */
export class Steps {
  /** The user's own micromamba, mamba or conda. */
  readonly conda: string | undefined
  readonly #context: Context
  readonly #who: Installing
  readonly #store: Store
  readonly #onProgress: (line: string) => void

  constructor(context: Context, who: Installing, store: Store, onProgress: (line: string) => void) {
    const [conda] = ['micromamba', 'mamba', 'conda'].flatMap((name) => trustedProgram(name, context.settings) ?? [])
    this.conda = conda && realpathSync(conda)
    this.#context = context
    this.#who = who
    this.#store = store
    this.#onProgress = onProgress
  }

  get toolsPython(): string | undefined {
    return builtPython({ ...tools, cacheDir: this.#context.settings.cacheDir })
  }

  pythons(): AsyncGenerator<Python> {
    const { settings, options } = this.#context
    return pythonsHere(settings, [options.python, this.toolsPython])
  }

  async run<Output extends z.ZodType>(step: Step<Output>): Promise<z.output<Output>> {
    const { needs, settings, options } = this.#context
    const { name, readable = [], writable = [], readsProject = false, isOnline = false } = step
    const { executable, folders } = await this.#python(step.needsTools)
    return this.#store.withWorkFolder(async (folder) => {
      const source = fileURLToPath(new URL('labhost_environments', import.meta.url))
      cpSync(source, join(folder, basename(source)), { recursive: true })
      const given = { input: step.input, conda: this.conda ?? null, sources: packageSources(settings, options) }
      writeFileSync(join(folder, 'request.json'), JSON.stringify(given))
      const { log } = await needs.sandbox.build(this.#who, {
        argv: [
          executable,
          '-Ic',
          `import sys; sys.path.insert(0, sys.argv[1]); import labhost_environments as it; it.main()`,
          folder,
          name,
        ],
        readable: [
          ...folders,
          ...this.#condaFolders(),
          ...given.sources.find_links.filter((each) => each.startsWith('/')),
          ...readable,
        ],
        writable: [folder, ...writable],
        readsProject,
        isOnline,
        onOutput: progressOf(this.#onProgress),
      })
      const answer = orElse(() => JSON.parse(String(readSmallFile(join(folder, 'answer.json'), 16 * MiB))))
      const refusal = Refusal.safeParse(answer).data?.error
      if (refusal) throw new HostError(refusal.code, refusal.message)
      if (answer === undefined)
        throw new HostError('failed', `The environment could not be built:\n${log.slice(-2000)}`)
      const { data, error } = step.output.safeParse(answer)
      if (error)
        throw new HostError(
          'failed',
          `The packages cannot be locked. ${describeIssues(error, answer, { noun: 'field' })}`,
        )
      await step.collect?.(folder)
      return data as z.output<Output>
    })
  }

  /** micromamba is one file. The others need their whole installation. */
  #condaFolders(): string[] {
    if (!this.conda) return []
    const prefix = dirname(dirname(this.conda))
    return [existsSync(join(prefix, 'conda-meta')) ? prefix : this.conda]
  }

  async #python(needsTools: boolean): Promise<{ executable: string; folders: string[] }> {
    const { settings, options } = this.#context
    const bare = this.toolsPython || needsTools ? undefined : (await this.pythons().next()).value
    if (bare) return { executable: bare.executable, folders: [bare.prefix] }
    const env = { ...environmentBeyondCells(settings, this.#who.session.workspace), ...packageVariables(options.env) }
    const request = {
      ...tools,
      cacheDir: settings.cacheDir,
      env,
      signal: this.#who.signal,
      onProgress: this.#onProgress,
    }
    const executable = this.toolsPython ?? (await buildEnvironment(request))
    const base = await pythonBehind(executable, settings)
    return { executable, folders: [dirname(dirname(executable)), base?.prefix ?? []].flat() }
  }
}
