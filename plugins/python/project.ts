import { hash } from 'node:crypto'
import { existsSync, readdirSync, type Stats, statSync } from 'node:fs'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { delimiter, dirname, join } from 'node:path'
import { foldersHiddenFrom } from 'labhost/plugins/files/contract'
import { waitForLock } from '#lib/lock'
import { makeFolder, syncFileSystem, syncToDisk } from '#lib/sync'
import { type Call, type Frame, HostError, type Mount, type Notice, type Session, trustedProgram } from '#sdk'
import { handoutFolder, type Output, writesUnasked } from '../kernel/contract.ts'
import { checkoutAround } from '../sandbox/checkout.ts'
import type { Sandbox } from '../sandbox/confinement.ts'
import { explainFailures } from '../sandbox/explain.ts'
import type { FileGuard } from '../sandbox/file-guard.ts'
import { gitDefaults } from '../sandbox/git.ts'
import type { Launch, Launched, Place } from '../sandbox/launcher.ts'
import type { Gateway } from '../sandbox/network/gateway.ts'
import { untilExit } from '../sandbox/process/supervised.ts'
import { type Refusal, refusalsIn } from '../sandbox/refusals.ts'
import { isInside, type View } from '../sandbox/view.ts'
import { baseView } from '../sandbox/views.ts'
import { editableFolders } from './editable.ts'
import type { Interpreter, Surroundings } from './interpreter.ts'
import { pipCode, pythonSource } from './sources.ts'

const pip = ['install', '--no-input', '--disable-pip-version-check', '--progress-bar=off', '--']
const installedPackage = /^([\w.]{1,200})-(\d[^-]{0,199})(?:-py[\d.]+)?\.(?:dist|egg)-info$/

/** The Python of one project: an interpreter, with an overlay that takes the project's installs, and a home folder. */
export class ProjectPython {
  readonly interpreter: Interpreter
  /** What the first cell should hear about the choice. */
  readonly notices: Notice[]
  readonly #session: Session
  readonly #around: Surroundings
  readonly #overlay: string
  readonly #home: string
  /** A team has one only if its members once shared it. They can still read what they kept there. */
  readonly #projectHome: string
  /** What the project's checkout and packages need from outside the workspace. */
  #needed: Mount[] = []

  constructor(session: Session, interpreter: Interpreter, notices: Notice[], around: Surroundings) {
    const { dataDir, team } = around.settings
    const short = (text: string): string => hash('sha256', text).slice(0, 12)
    const project = join(dataDir, 'projects', short(session.project))
    // What one member left in a shared overlay or home folder would run in another's session.
    const folder = team ? join(project, 'members', short(session.user)) : project
    this.interpreter = interpreter
    this.notices = notices
    this.#session = session
    this.#around = around
    this.#overlay = join(folder, `python-${short(`${interpreter.executable} ${interpreter.version}`)}`)
    this.#home = join(folder, 'home')
    this.#projectHome = join(project, 'home')
  }

  async prepare(signal: AbortSignal): Promise<void> {
    if (!existsSync(this.#home) && existsSync(this.#projectHome)) {
      const message = `You now have a home folder and packages of your own. Install again what you need. The home folder that your project shared can be read at ${this.#projectHome}.`
      this.notices.push({ kind: 'own_environment', message })
    }
    for (const folder of [this.#home, handoutFolder(this.#session)]) makeFolder(folder)
    if (!existsSync(this.#overlay)) await this.#exclusively(signal, () => this.#createOverlay(signal))
    if (await this.#around.launcher.sandbox()) this.#findNeeded()
  }

  /** Says where the sandbox is why a cell failed. */
  explain(outputs: readonly Output[], guard: FileGuard): Notice[] {
    const view = (): View => guard.unguardedView()
    const { settings } = this.#around
    return explainFailures(outputs, { settings, workspace: this.#session.workspace, home: this.#home, view })
  }

  /** Starts the overlay's Python, with no more rights than the frame has. */
  async start(
    frame: Frame,
    gateway: Gateway,
    args: (place: Place) => string[] | Promise<string[]>,
    isInstall = false,
  ): Promise<Launched> {
    const { launcher, settings, env } = this.#around
    const { workspace } = this.#session
    const { executable } = this.interpreter
    await launcher.sandbox(settings.ownCode && frame.depth === 0)
    return launcher.start({
      network: gateway.isBypassed ? 'machine' : gateway,
      command: async (place) => ({
        program: join(this.#overlay, 'bin', 'python'),
        args: await args(place),
        cwd: workspace,
        env: {
          ...(place.isSandboxed && (await gitDefaults(place.scratch, settings, workspace))),
          ...env,
          ...(place.isSandboxed && { HOME: frame.depth === 0 ? this.#home : join(place.scratch, 'tmp') }),
          PATH: [join(this.#overlay, 'bin'), dirname(executable), env.PATH].filter(Boolean).join(delimiter),
          VIRTUAL_ENV: this.#overlay,
        },
      }),
      view: (sandbox) => this.#view(sandbox, frame, isInstall),
      guard: this.#guard(),
    })
  }

  /** What Python should refuse to write. With no sandbox, nothing is guarded. */
  async refusals(): Promise<Refusal[]> {
    const { launcher, settings, denied } = this.#around
    return (await launcher.sandbox()) ? refusalsIn(this.#session.workspace, denied().write, settings.codePaths) : []
  }

  /** Changes whenever a process started now would get other packages or other folders. */
  async fingerprint(frame: Frame): Promise<string> {
    const sandbox = await this.#around.launcher.sandbox()
    const layers = sandbox ? this.#view(sandbox, frame, false).layers() : [{ path: this.#session.workspace }]
    // A mount stays with the file that it was made on, though another may have taken its name.
    return JSON.stringify([
      layers.map((layer) => [layer, statOf(layer.path)?.ino, statOf(layer.path)?.birthtimeMs]),
      this.#packageFolders().map((folder) => [folder, statOf(folder)?.mtimeMs]),
    ])
  }

  /** Read from the names of the packages' metadata folders, which is far quicker than asking Python. */
  environment(): { python: string; packages: Record<string, string> } {
    const names = this.#packageFolders().flatMap((folder) => (statOf(folder) ? readdirSync(folder).sort() : []))
    const packages = new Map<string, string>()
    for (const [, name = '', version] of names.map((each) => installedPackage.exec(each) ?? [])) {
      const canonical = name.toLowerCase().replace(/[_.]+/g, '-')
      if (version && !packages.has(canonical)) packages.set(canonical, version)
    }
    return { python: this.interpreter.version, packages: Object.fromEntries(packages) }
  }

  /** Returns the end of pip's log. */
  install({ frame, signal, notice }: Call, packages: string[], gateway: Gateway): Promise<string> {
    const args = (): string[] => ['-c', pipCode(gateway.handover), ...pip, ...packages]
    return this.#exclusively(signal, async () => {
      const launched = await this.start(frame, gateway, args, true)
      const { ok, log } = await untilExit(launched, signal)
      for (const { kind, message } of launched.notices) notice(kind, message)
      const why = launched.fault ?? log.slice(-2000)
      if (!ok) throw new HostError('failed', `pip could not install ${packages.join(', ')}:\n${why}`)
      await syncFileSystem(this.#overlay, trustedProgram('sync', this.#around.settings))
      return log.slice(-2000)
    })
  }

  /** Returns why the source is not valid, or null. */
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
    return [...readdirSync(lib).map((name) => join(lib, name, 'site-packages')), ...this.interpreter.package_folders]
  }

  #findNeeded(): void {
    const { settings } = this.#around
    const { workspace } = this.#session
    const { folders, unproven } = editableFolders(this.interpreter, workspace, settings)
    this.#needed = [
      ...checkoutAround(workspace, settings),
      ...folders.map((path) => ({ path, given: path, writable: false })),
    ]
    for (const folder of unproven.filter((each) => !this.#mounts().some(({ path }) => isInside(each, path)))) {
      const message = `A package is installed in editable mode from outside the sandbox. To import it, first call host.request_mount(${JSON.stringify(folder)}).`
      this.notices.push({ kind: 'sandbox', message })
    }
  }

  /** What an operator or a person has said of a folder holds for all that lies in it. */
  #mounts(): Mount[] {
    const given = this.#around.mounts()
    return [...given, ...this.#needed.filter((needed) => !given.some(({ path }) => isInside(needed.path, path)))]
  }

  #guard(): Launch['guard'] {
    const { workspace, denied } = this.#around
    const trustedPython = this.interpreter.isTrusted ? this.interpreter.executable : undefined
    return { workspace, mounts: () => this.#mounts(), denied, trustedPython }
  }

  #view(sandbox: Sandbox, frame: Frame, isInstall: boolean): View {
    const { settings, env } = this.#around
    const { workspace } = this.#session
    // What a child left in the overlay or the home folder would run with its parent's rights.
    const isRoot = frame.depth === 0
    const canWrite = writesUnasked(frame)
    const view = baseView(sandbox, settings, {
      python: this.interpreter,
      env,
      workspace,
      mounts: this.#mounts(),
      canWrite,
    })
    for (const name of foldersHiddenFrom(frame)) view.restrict(join(workspace, name), 'hidden')
    if (isRoot && settings.team) view.open(this.#projectHome, 'read')
    if (isRoot) view.open(this.#home, 'write')
    return view.open(this.#overlay, isRoot || isInstall ? 'write' : 'read').open(handoutFolder(this.#session), 'read')
  }

  async #createOverlay(signal: AbortSignal): Promise<void> {
    if (existsSync(this.#overlay)) return
    const { executable, package_folders } = this.interpreter
    const draft = `${this.#overlay}.draft`
    await rm(draft, { recursive: true, force: true })
    await mkdir(draft)
    const { ok, log } = await this.#runScript('overlay.py', signal, async () => [draft, ...package_folders], draft)
    if (!ok) throw new HostError('unavailable', `Cannot prepare ${executable} for this project: ${log.slice(-600)}`)
    const made = readdirSync(draft, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isSymbolicLink())
    syncToDisk(draft, ...made.map(({ parentPath, name }) => join(parentPath, name)))
    await rename(draft, this.#overlay)
    syncToDisk(dirname(this.#overlay))
  }

  /** Runs one of our own scripts on the bare interpreter. It can change only `writable`. */
  async #runScript(
    name: string,
    signal: AbortSignal,
    args: (scratch: string) => Promise<string[]>,
    writable?: string,
  ): ReturnType<typeof untilExit> {
    const { launcher, settings, env, workspace } = this.#around
    const { interpreter: python } = this
    const process = await launcher.start({
      command: async ({ scratch }) => ({
        program: python.executable,
        args: ['-c', pythonSource(name), ...(await args(scratch))],
        cwd: '/',
        env,
      }),
      view: (sandbox) => {
        const view = baseView(sandbox, settings, { python, env, workspace, mounts: this.#mounts(), canWrite: false })
        return writable ? view.open(writable, 'write') : view
      },
      guard: this.#guard(),
      network: 'none',
    })
    return untilExit(process, signal)
  }

  async #exclusively<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    const lock = await waitForLock(`${this.#overlay}.lock`, signal)
    return work().finally(() => lock.release())
  }
}

function statOf(path: string): Stats | undefined {
  return statSync(path, { throwIfNoEntry: false })
}
