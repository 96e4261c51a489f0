import { hash } from 'node:crypto'
import { existsSync, readdirSync, statSync } from 'node:fs'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { BootSettings, Runtime } from 'labhost/plugins/kernel/contract'
import {
  checkoutAround,
  type Ended,
  fileScopeOf,
  projectFolders,
  type SandboxedProgram,
  type Script,
} from 'labhost/plugins/sandbox/contract'
import { withLock } from '#lib/lock'
import { isWithin } from '#lib/paths'
import { makeFolder, syncFileSystem, syncToDisk } from '#lib/sync'
import { type Call, HostError, type Notice, type Session, trustedProgram } from '#sdk'
import { pipInstall } from './build.ts'
import { editableFolders } from './editable.ts'
import type { Interpreter } from './interpreter.ts'
import type { Context } from './needs.ts'
import { bootCode, inspectionCode, installCode, pipCode, pythonSource } from './sources.ts'

const kernelFlags = [
  // IPython's history would be a second, unmasked copy of every cell.
  '--HistoryManager.enabled=False',
  // Its way of reading descriptors 1 and 2 hangs when C code holds the GIL, so labhost has its own.
  '--IPKernelApp.capture_fd_output=False',
]
const installedPackage = /^([\w.]{1,200})-(\d[^-]{0,199})(?:-py[\d.]+)?\.(?:dist|egg)-info$/

/** The Python of one project: an interpreter, with an overlay that takes the project's installs. */
export class PythonRuntime implements Runtime {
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
  #isSandboxed = false

  constructor(context: Context, session: Session, interpreter: Interpreter, passedOver: Notice[]) {
    const { executable, version, source, folders, isTrusted } = interpreter
    const name = `python-${hash('sha256', `${executable} ${version}`).slice(0, 12)}`
    const message = `Python ${version} at ${executable} (from ${source}).`
    this.version = version
    this.introduction = [...passedOver, { kind: 'interpreter', message }]
    this.#context = context
    this.#session = session
    this.#interpreter = interpreter
    this.#overlay = join(projectFolders(session, context.settings).own, name)
    this.#python = join(this.#overlay, 'bin', 'python')
    this.program = {
      executable,
      folders,
      packageFolder: this.#overlay,
      path: [dirname(this.#python), dirname(executable)],
      env: { VIRTUAL_ENV: this.#overlay },
      trustedPython: isTrusted ? executable : undefined,
    }
  }

  async prepare(signal: AbortSignal): Promise<this> {
    makeFolder(dirname(this.#overlay))
    if (!existsSync(this.#overlay)) await this.#exclusively(signal, () => this.#createOverlay(signal))
    this.#isSandboxed = await this.#context.needs.sandbox.isOn()
    if (this.#isSandboxed) this.#findEditablePackages()
    return this
  }

  argv(connectionFile: string): string[] {
    const kernel = [this.#python, '-m', 'ipykernel_launcher', '-f', connectionFile, ...kernelFlags]
    return this.#isSandboxed ? [this.#python, '-ISc', pythonSource('supervisor.py'), ...kernel] : kernel
  }

  bootCode(settings: BootSettings): string {
    return bootCode(settings, this.#context.host.plugins())
  }

  fingerprint(): string {
    const changedAt = (folder: string): number | undefined => statSync(folder, { throwIfNoEntry: false })?.mtimeMs
    return JSON.stringify(this.#packageFolders().map((folder) => [folder, changedAt(folder)]))
  }

  /** Read from the names of the packages' metadata folders, which is far quicker than asking Python. */
  packages(): Record<string, string> {
    const names = this.#packageFolders().flatMap((folder) => (existsSync(folder) ? readdirSync(folder).sort() : []))
    const packages = new Map<string, string>()
    for (const [, name = '', version] of names.map((each) => installedPackage.exec(each) ?? [])) {
      const canonical = name.toLowerCase().replace(/[_.]+/g, '-')
      if (version && !packages.has(canonical)) packages.set(canonical, version)
    }
    return Object.fromEntries(packages)
  }

  /** Returns the end of pip's log. */
  install(call: Call, packages: string[]): Promise<string> {
    const { needs, settings } = this.#context
    return this.#exclusively(call.signal, async () => {
      const args = [...pipInstall, '--', ...packages]
      const { ok, log } = await needs.sandbox.install(call, this.program, (network) => [
        this.#python,
        '-c',
        pipCode(network),
        ...args,
      ])
      if (!ok) throw new HostError('failed', `pip could not install ${packages.join(', ')}:\n${log.slice(-2000)}`)
      await syncFileSystem(this.#overlay, trustedProgram('sync', settings))
      return log.slice(-2000)
    })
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
    return [...readdirSync(lib).map((name) => join(lib, name, 'site-packages')), ...this.#interpreter.package_folders]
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
