import { mkdir, mkdtemp, readFile, realpath } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { extname, join } from 'node:path'
import type { Lock, Plan } from 'labhost/plugins/environments/contract'
import { removeFolder } from '#lib/remove-folder'
import { type Environment, HostError, messageOf, type Plugin, type SessionRequest, type Settings, tape } from '#sdk'
import type { Manifest } from '../format.ts'
import { type Crate, openCrate, readCells } from './crate.ts'
import { install, installer, sourcesOf } from './installer.ts'
import { findCited, type MountedData } from './mounts.ts'
import type { ReplayPlan } from './plan.ts'
import { Playback } from './playback.ts'
import { play, player } from './player.ts'
import { Renaming } from './renaming.ts'
import type { Report } from './report.ts'
import { absentPlugins, methodsOf, rerunMethods, withStandIns } from './stand-ins.ts'

/** As much of `createHost` as a replay needs. A plugin cannot import that, so it is handed in. */
type HostFactory = (
  config: object,
  launch: { env: Environment; ownCode: boolean; label: string },
) => Promise<{
  openSession(request: SessionRequest): Promise<{
    call<Result>(method: string, input: object, options: { signal?: AbortSignal }): Promise<Result>
  }>
  close(): Promise<void>
}>

interface ReplayRequest extends Pick<ReplayPlan, 'timeout' | 'withoutSandbox' | 'onCell' | 'onMissing'> {
  createHost: HostFactory
  file: string
  /** An edited copy of the crate's notebook, to run in its place. */
  notebook?: string
  maxBytes: number
  builtIn: readonly Plugin[]
  plugins: readonly Plugin[]
  /** The user's own, of which a replay takes only what says where Python, packages and the sandbox are. */
  settings: Settings
  /** Real paths in which to look for the data that the crate cites. */
  mounts?: readonly string[]
  /** Whether to build the recorded environment, with packages from these sources. Default: no. */
  mayInstall?(sources: string[]): Promise<boolean>
  onProgress?(line: string): void
  kernelOptions?: Record<string, unknown>
  signal?: AbortSignal
}

/** Verifies a crate, and runs it in a host of its own, which is gone afterwards. */
export async function replayCrate(request: ReplayRequest): Promise<Report> {
  const crate = await openCrate(request.file, request.maxBytes)
  const home = await realpath(await mkdtemp(join(tmpdir(), 'labhost-replay-')))
  try {
    if (request.notebook) crate.cells = await readEdited(request.notebook)
    return await replayIn(home, crate, request)
  } finally {
    crate.archive.close()
    // A folder that cannot be emptied must not cost the report.
    await removeFolder(home).catch(() => {})
  }
}

async function replayIn(home: string, crate: Crate, request: ReplayRequest): Promise<Report> {
  const { session } = crate.manifest
  const data = await findCited(crate, request.mounts ?? [], request.signal)
  const { folders, workspace, mounts } = await makeFolders(home, session, data)
  const plan = {
    ...request,
    crate,
    folders,
    data,
    install: (lock: Lock, packed?: Plan) => build(home, crate, request, lock, packed),
  }
  const config = { workspace, mounts, ...isolation(request), plugins: pluginsFor(plan), dataDir: join(home, 'data') }
  return callIn<Report>(config, request, { mode: session.mode }, play.name)
}

async function build(
  home: string,
  { archive }: Crate,
  request: ReplayRequest,
  lock: Lock,
  packed?: Plan,
): Promise<boolean> {
  const { settings, kernelOptions, mayInstall, onProgress = () => {} } = request
  const reach = packed ? undefined : sourcesOf(lock, settings, kernelOptions)
  if (!(await mayInstall?.(reach?.shown ?? ['the crate itself']))) return false
  const plugins = [installer(archive, lock, packed, onProgress)]
  const config = {
    ...isolation(request, reach),
    plugins,
    workspace: join(home, 'building'),
    dataDir: join(home, 'builder'),
  }
  await callIn(config, request, {}, install.name)
  return true
}

async function callIn<Result>(
  config: object,
  request: ReplayRequest,
  session: SessionRequest,
  method: string,
): Promise<Result> {
  // The player asks before it runs anything of a crate's with no sandbox.
  const launch = { env: withoutSettings(request.settings.env), ownCode: true, label: 'labhost replay' }
  const host = await request.createHost(config, launch)
  try {
    return await (await host.openSession(session)).call<Result>(method, {}, { signal: request.signal })
  } finally {
    await host.close()
  }
}

function pluginsFor(request: ReplayRequest & Omit<ReplayPlan, 'playback'>): Plugin[] {
  const { crate, folders } = request
  const isRecorder = ({ provides = {} }: Plugin): boolean =>
    Object.values<{ id: string }>(provides).some(({ id }) => id === tape.id)
  const plugins = request.plugins.filter((plugin) => !isRecorder(plugin) && !request.builtIn.includes(plugin))
  const all = [...request.builtIn, ...plugins]
  const declared = new Map(
    [...all.flatMap(methodsOf).map(([, method]) => method), play].map((method) => [method.name, method]),
  )
  const playback = new Playback({ crate, folders, declared, rerun: rerunMethods(all) })
  return [
    ...plugins.map((plugin) => withStandIns(plugin, playback)),
    absentPlugins([...crate.methods].filter(([name]) => !declared.has(name))),
    player({ ...request, playback }),
  ]
}

async function makeFolders(
  home: string,
  session: Manifest['session'],
  { inPlace }: MountedData,
): Promise<{ folders: Renaming; workspace: string; mounts: string[] }> {
  const folders = new Renaming('folders')
  const mounts: string[] = []
  const workspace = join(home, 'workspace')
  await mkdir(workspace)
  folders.pair(session.workspace, workspace)
  for (const [index, { path, given, is_folder }] of session.mounts.entries()) {
    const own = inPlace.get(path)
    if (own) {
      mounts.push(own)
      for (const name of [path, given]) folders.pair(name, own)
      continue
    }
    const folder = join(home, `mount-${index + 1}`)
    await mkdir(folder)
    mounts.push(`${folder}:rw`)
    for (const name of [path, given]) folders.pair(name, is_folder ? folder : join(folder, `file${extname(path)}`))
  }
  return { folders, workspace, mounts }
}

function isolation(
  { settings, kernelOptions: kernel = {} }: ReplayRequest,
  reach?: { domains: string[]; options: object },
): object {
  const { sandbox, cacheDir, privatePaths } = settings
  const { python, envDir, packages, bubblewrap } = kernel
  // The sandbox would otherwise let pip reach these.
  const noIndex = { packageOrigins: [], env: { PIP_INDEX_URL: '', PIP_EXTRA_INDEX_URL: '' } }
  return {
    sandbox,
    cacheDir,
    egress: { mode: 'allowlist', domains: reach?.domains },
    options: { kernel: { python, envDir, packages, bubblewrap, ...(reach?.options ?? noIndex) }, r: { packages: [] } },
    // Named as secret files, the user's own folders stay hidden even under one that a sandbox shows, such as /opt.
    secrets: Object.fromEntries(privatePaths.map((file) => [file, { file }])),
    rules: ['kernel.*', 'envs.*'].map((method) => ({ method, decision: 'allow' })),
  }
}

function withoutSettings(env: Environment): Environment {
  const isSetting = /^LABHOST_(?!KERNEL_PYTHON$|ENV_DIR$)/
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isSetting.test(name)))
}

async function readEdited(file: string): Promise<Crate['cells']> {
  const fail = (problem: string): Error => new HostError('invalid_input', `The notebook ${file} ${problem}`)
  const text = await readFile(file, 'utf8').catch((error) =>
    Promise.reject(fail(`cannot be read: ${messageOf(error)}`)),
  )
  return readCells(text, fail)
}
