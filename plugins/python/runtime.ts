import { hash, randomBytes, randomInt } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import {
  type Building,
  type Environment,
  minorOf,
  type Prefix,
  pipInstall,
  type RLock,
} from 'labhost/plugins/environments/contract'
import type { BootSettings, Runtime as KernelRuntime, OwnCode } from 'labhost/plugins/kernel/contract'
import {
  checkoutAround,
  type Ended,
  fileScopeOf,
  type Installing,
  projectFolders,
  type SandboxedProgram,
  type Script,
} from 'labhost/plugins/sandbox/contract'
import { withLock } from '#lib/lock'
import { isWithin } from '#lib/paths'
import { makeFolder, replaceFile, syncFileSystem, syncToDisk } from '#lib/sync'
import { HostError, type Notice, type Session, trustedProgram } from '#sdk'
import { type KernelStart, Processor, type Seeds } from './contract.ts'
import { editableFolders } from './editable.ts'
import type { Interpreter } from './interpreter.ts'
import { lockOf, ownPrefix } from './lock.ts'
import type { Context } from './needs.ts'
import { bootCode, inspectionCode, installCode, pythonSource } from './sources.ts'

const kernelFlags = [
  // IPython's history would be a second, unmasked copy of every cell.
  '--HistoryManager.enabled=False',
  // Its way of reading descriptors 1 and 2 hangs when C code holds the GIL, so labhost has its own.
  '--IPKernelApp.capture_fd_output=False',
]

/** What the plugin's methods need of a kernel's Python, on any machine. */
export type Runtime = Omit<KernelRuntime, 'describe'> &
  Pick<PythonRuntime, 'activation' | 'describe' | 'install' | 'installFromConda' | 'noteR'>

/** The Python of one project: an interpreter, with an overlay that takes the project's installs. */
export class PythonRuntime implements KernelRuntime {
  readonly version: string
  readonly introduction: Notice[]
  readonly notices: Notice[] = []
  readonly attachCode = installCode
  readonly inspectionCode = inspectionCode
  program: SandboxedProgram
  readonly #context: Context
  readonly #session: Session
  readonly #interpreter: Interpreter
  readonly #overlay: string
  /** The overlay's. */
  readonly #python: string
  readonly #environment: Environment | undefined
  readonly #seeds: Seeds
  /** The conda environments to activate, in order. */
  #prefixes: Prefix[] = []
  #isSandboxed = false
  #r?: RLock
  #processor?: Processor

  constructor(
    context: Context,
    session: Session,
    interpreter: Interpreter,
    passedOver: Notice[],
    { environment, seeds }: { environment?: Environment; seeds?: Seeds },
  ) {
    const { executable, version, source, folders, isTrusted } = interpreter
    const name = `python-${hash('sha256', `${executable} ${version}`).slice(0, 12)}`
    const message = `Python ${version} at ${executable} (from ${source}).`
    this.version = version
    this.introduction = [...passedOver, { kind: 'interpreter', message }]
    this.#context = context
    this.#session = session
    this.#interpreter = interpreter
    this.#environment = environment
    this.#seeds = seeds ?? freshSeeds(context)
    this.#overlay = join(projectFolders(session, context.settings).own, name)
    this.#python = join(this.#overlay, 'bin', 'python')
    const forR = context.needs.r.flatMap(({ value }) => value.folders(context.settings))
    this.program = {
      executable,
      folders: [...folders, context.needs.environments.folder(session), ...forR],
      packageFolder: this.#overlay,
      path: [dirname(this.#python), dirname(executable)],
      env: { VIRTUAL_ENV: this.#overlay, PYTHONHASHSEED: this.#seeds.hash_seed },
      trustedPython: isTrusted ? executable : undefined,
    }
  }

  async prepare(building: Building): Promise<this> {
    const { needs } = this.#context
    const { signal } = building.who
    makeFolder(dirname(this.#overlay))
    if (!existsSync(this.#overlay)) await this.#exclusively(signal, () => this.#createOverlay(signal))
    this.#usePrefixes(await needs.environments.added(building, this.#interpreter.executable))
    await this.#installLocal(building.who)
    this.#isSandboxed = await needs.sandbox.isOn()
    if (this.#isSandboxed) this.#findEditablePackages()
    return this
  }

  /** What the kernel's `activate` takes. */
  get activation(): { prefixes: string[]; variables: Record<string, string> } {
    return { prefixes: this.#prefixes.map(({ path }) => path), variables: this.#environment?.variables ?? {} }
  }

  argv(connectionFile: string): string[] {
    return kernelArgv(this.#python, connectionFile, this.#isSandboxed)
  }

  bootCode(settings: BootSettings): OwnCode {
    const { needs, host } = this.#context
    const r = needs.r[0]?.value.bootSettings(this.#context.settings)
    return bootCode({ ...settings, activation: this.activation, seed: this.#seeds.seed, r }, host.plugins())
  }

  onBoot(facts: unknown): void {
    this.#processor = Processor.safeParse(facts).data
  }

  fingerprint(): string {
    const changedAt = (folder: string): number | undefined => statSync(folder, { throwIfNoEntry: false })?.mtimeMs
    return JSON.stringify([this.#packageFolders().map((folder) => [folder, changedAt(folder)]), this.#r])
  }

  packages(): Record<string, string> {
    return Object.fromEntries(this.describe().lock.packages.map(({ name, version }) => [name, version]))
  }

  describe(): KernelStart {
    const installed = { folders: this.#packageFolders(), prefixes: this.#prefixes, environment: this.#environment }
    const lock = { ...lockOf(this.#interpreter, installed, this.#context.settings), r: this.#r }
    return { lock, ...this.#seeds, processor: this.#processor }
  }

  noteR(loaded: RLock): void {
    this.#r = withLoaded(this.#r, loaded)
  }

  /** Returns the end of pip's log. */
  install(who: Installing, packages: string[], options: string[] = []): Promise<string> {
    const { needs, settings } = this.#context
    return this.#exclusively(who.signal, async () => {
      const argv = [this.#python, '-m', 'pip', ...pipInstall, ...options, '--', ...packages]
      const { ok, log } = await needs.sandbox.install(who, this.program, argv)
      if (!ok)
        throw new HostError(
          'failed',
          `pip could not install ${[...options, ...packages].join(', ')}:\n${log.slice(-2000)}`,
        )
      await syncFileSystem(this.#overlay, trustedProgram('sync', settings))
      return log.slice(-2000)
    })
  }

  /** Returns the packages that came or changed. */
  async installFromConda(building: Building, specs: string[], channels: string[]): Promise<string[]> {
    const { needs } = this.#context
    const environment = this.#environment
    const added = await needs.environments.add(building, { ...this.#interpreter, environment }, { specs, channels })
    const before = new Set(this.#prefixes.flatMap(({ packages }) => packages.map(({ sha256 }) => sha256)))
    this.#usePrefixes(added)
    return added.packages.flatMap(({ name, version, sha256 }) => (before.has(sha256) ? [] : `${name} ${version}`))
  }

  async compile(source: Uint8Array, filename: string, signal: AbortSignal): Promise<string | null> {
    const { ok, log } = await this.#runScript('compile.py', signal, async (scratch) => {
      await writeFile(join(scratch, 'source'), source)
      return [join(scratch, 'source'), filename]
    })
    const verdict = ok && /^labhost-compile (.*)$/m.exec(log)?.[1]
    if (!verdict) throw new HostError('unavailable', `Python could not check ${filename}: ${log.slice(-600)}`)
    return JSON.parse(verdict)
  }

  /** In the order that Python searches them. */
  #packageFolders(): string[] {
    const lib = join(this.#overlay, 'lib')
    const { package_folders, folders } = this.#interpreter
    const added = this.#prefixes.filter(({ path }) => !folders.includes(path))
    return [
      ...readdirSync(lib).map((name) => join(lib, name, 'site-packages')),
      ...added.map(({ path }) => join(path, 'lib', `python${minorOf(this.version)}`, 'site-packages')),
      ...package_folders,
    ]
  }

  #usePrefixes(added: Prefix | undefined): void {
    const own = this.#environment?.prefixes ?? ownPrefix(this.#interpreter, this.#context.settings)
    this.#prefixes = added ? [...own, added] : own
  }

  /** The project's own code, as from `-e .`, is no part of an environment that others share. */
  async #installLocal(who: Installing): Promise<void> {
    const { local = [] } = this.#environment ?? {}
    const [note, text] = [`${this.#overlay}.local.json`, JSON.stringify(local)]
    if (local.length === 0 || (existsSync(note) && readFileSync(note, 'utf8') === text)) return
    const isOption = (argument: string): boolean => argument.startsWith('-')
    await this.install(
      who,
      local.filter((each) => !isOption(each)),
      ['--no-deps', ...local.filter(isOption)],
    )
    replaceFile(note, text)
  }

  #findEditablePackages(): void {
    const { settings, host } = this.#context
    const { workspace } = this.#session
    const { folders, unproven } = editableFolders(this.#interpreter, workspace, settings)
    this.program = { ...this.program, sourceFolders: folders }
    const mounts = [...host.mounts(this.#session), ...checkoutAround(workspace, settings)]
    const opened = [...folders, ...mounts.map(({ path }) => path)]
    for (const folder of unproven.filter((each) => !opened.some((path) => isWithin(each, path)))) {
      const message = `A package is installed in editable mode from outside the sandbox. To import it, first call host.request_mount(${JSON.stringify(folder)}).`
      this.notices.push({ kind: 'sandbox', message })
    }
  }

  async #createOverlay(signal: AbortSignal): Promise<void> {
    if (existsSync(this.#overlay)) return
    const { executable, package_folders } = this.#interpreter
    const draft = `${this.#overlay}.draft`
    await rm(draft, { recursive: true, force: true })
    await mkdir(draft)
    const { ok, log } = await this.#runScript('overlay.py', signal, () => [draft, ...package_folders], draft)
    if (!ok) throw new HostError('unavailable', `Cannot prepare ${executable} for this project: ${log.slice(-600)}`)
    const made = readdirSync(draft, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isSymbolicLink())
    syncToDisk(draft, ...made.map(({ parentPath, name }) => join(parentPath, name)))
    await rename(draft, this.#overlay)
    syncToDisk(dirname(this.#overlay))
  }

  /** Runs one of our own scripts on the bare interpreter. */
  #runScript(name: string, signal: AbortSignal, args: Script['argv'], writable?: string): Promise<Ended> {
    const { needs, host } = this.#context
    const { program } = this
    const argv: Script['argv'] = async (scratch) => [
      program.executable,
      '-c',
      pythonSource(name),
      ...(await args(scratch)),
    ]
    return needs.sandbox.run({ argv, scope: fileScopeOf(host, this.#session), program, writable }, signal)
  }

  #exclusively<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    return withLock(`${this.#overlay}.lock`, work, signal)
  }
}

export function kernelArgv(python: string, connectionFile: string, isSandboxed: boolean): string[] {
  const kernel = [python, '-c', pythonSource('launch.py'), '-f', connectionFile, ...kernelFlags]
  return isSandboxed ? [python, '-ISc', pythonSource('supervisor.py'), ...kernel] : kernel
}

/** A package that has been unloaded was still used. */
export function withLoaded(earlier: RLock | undefined, { version, packages }: RLock): RLock {
  const all = new Map([...(earlier?.packages ?? []), ...packages].map((each) => [each.name, each]))
  return { version, packages: [...all.values()] }
}

/** Python would draw a hash seed of its own, and tell nobody. */
export function freshSeeds({ settings, options }: Context): Seeds {
  const given = options.env.PYTHONHASHSEED ?? settings.env.PYTHONHASHSEED ?? ''
  return {
    seed: randomBytes(32).toString('hex'),
    hash_seed: /^\d{1,10}$/.test(given) ? given : String(randomInt(1, 2 ** 32)),
  }
}
