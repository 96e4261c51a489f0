import { mkdir, mkdtemp, readFile, realpath, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { extname, join } from 'node:path'
import { type Environment, HostError, messageOf, type Plugin, type SessionRequest, type Settings, tape } from '#sdk'
import type { Manifest } from '../format.ts'
import { type Crate, openCrate, readCells } from './crate.ts'
import { Playback } from './playback.ts'
import { play, player, type ReplayPlan } from './player.ts'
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

interface ReplayRequest extends Pick<ReplayPlan, 'timeout' | 'withoutSandbox' | 'onCell'> {
  createHost: HostFactory
  file: string
  /** An edited copy of the crate's notebook, to run in its place. */
  notebook?: string
  maxBytes: number
  builtIn: readonly Plugin[]
  plugins: readonly Plugin[]
  /** The user's own, of which a replay takes only what says where Python and the sandbox are. */
  settings: Pick<Settings, 'env' | 'sandbox' | 'cacheDir' | 'privatePaths'>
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
    // A cell can leave a folder that cannot be emptied, and that must not cost the report.
    await rm(home, { recursive: true, force: true }).catch(() => {})
  }
}

async function replayIn(home: string, crate: Crate, request: ReplayRequest): Promise<Report> {
  const { session } = crate.manifest
  const { folders, workspace, mounts } = await makeFolders(home, session)
  const { createHost, settings, kernelOptions } = request
  const host = await createHost(
    {
      workspace,
      mounts,
      ...isolation(settings, kernelOptions),
      plugins: pluginsFor(crate, folders, request),
      dataDir: join(home, 'data'),
    },
    // The player asks before it runs a crate with no sandbox.
    { env: withoutSettings(settings.env), ownCode: true, label: 'labhost replay' },
  )
  try {
    const { call } = await host.openSession({ mode: session.mode })
    return await call<Report>(play.name, {}, { signal: request.signal })
  } finally {
    await host.close()
  }
}

function pluginsFor(crate: Crate, folders: Renaming, request: ReplayRequest): Plugin[] {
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
    player({ ...request, crate, playback, folders }),
  ]
}

async function makeFolders(
  home: string,
  session: Manifest['session'],
): Promise<{ folders: Renaming; workspace: string; mounts: string[] }> {
  const folders = new Renaming('folders')
  const mounts: string[] = []
  const workspace = join(home, 'workspace')
  await mkdir(workspace)
  folders.pair(session.workspace, workspace)
  for (const [index, { path, given, is_folder }] of session.mounts.entries()) {
    const folder = join(home, `mount-${index + 1}`)
    await mkdir(folder)
    mounts.push(`${folder}:rw`)
    for (const name of [path, given]) folders.pair(name, is_folder ? folder : join(folder, `file${extname(path)}`))
  }
  return { folders, workspace, mounts }
}

function isolation(
  { sandbox, cacheDir, privatePaths }: ReplayRequest['settings'],
  kernel: Record<string, unknown> = {},
): object {
  const { python, envDir, packages, bubblewrap } = kernel
  // The sandbox would otherwise let pip reach these.
  const noIndex = { packageOrigins: [], env: { PIP_INDEX_URL: '', PIP_EXTRA_INDEX_URL: '' } }
  return {
    sandbox,
    cacheDir,
    egress: { mode: 'allowlist' },
    options: { kernel: { python, envDir, packages, bubblewrap, ...noIndex } },
    // Named as secret files, the user's own folders stay hidden even under one that a sandbox shows, such as /opt.
    secrets: Object.fromEntries(privatePaths.map((file) => [file, { file }])),
    rules: [{ method: 'kernel.*', decision: 'allow' }],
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
