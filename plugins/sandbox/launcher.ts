import { once } from 'node:events'
import { statSync } from 'node:fs'
import { createServer } from 'node:net'
import { delimiter, dirname, join } from 'node:path'
import {
  type Channels,
  type Confinement,
  type KernelProcess,
  type Launcher,
  type LaunchRequest,
  localChannels,
} from 'labhost/plugins/kernel/contract'
import { orElse } from '#lib/or-else'
import { describeExit, untilExit } from '#lib/process-tree'
import type { Notice, PluginContext } from '#sdk'
import {
  type BuildStep,
  type Ended,
  fileScopeOf,
  type Installer,
  type Installing,
  type RemoteAccess,
  type RemoteSandbox,
  type SandboxBootSettings,
  type SandboxedProgram,
} from './contract.ts'
import { kernelEnvironment } from './environment.ts'
import { explainFailures, lastLines } from './explain.ts'
import { type FrameFiles, frameFiles } from './frame-files.ts'
import { gitDefaults } from './git.ts'
import { baseLayout } from './layouts.ts'
import { Gateway } from './network/gateway.ts'
import { withNetwork } from './network/handover.ts'
import { systemCalls } from './network/sockets.ts'
import type { Options } from './options.ts'
import { refusalsIn } from './refusals.ts'
import { remoteAccess } from './remote.ts'
import { commandOf, LocalSandbox, type Started } from './sandbox.ts'
import { environmentBeyondCells, whyNotMountable } from './trust.ts'

type Request = Pick<LaunchRequest, 'session' | 'frame' | 'onNotice'> & { program: SandboxedProgram }

/** Starts a frame's kernels and installs on this machine. */
export class LocalLauncher extends LocalSandbox implements Launcher, Installer, RemoteSandbox {
  readonly #context: PluginContext<Options>

  constructor(context: PluginContext<Options>) {
    super(context.settings, context.options)
    this.#context = context
  }

  async launch(request: LaunchRequest): Promise<KernelProcess> {
    const { settings, options } = this.#context
    const { session, frame } = request
    const { workspace } = session
    const backend = await this.backend()
    const files = frameFiles(this.#context, request)
    const gateway = new Gateway(this.#context, session, frame, request.caller)
    const bridge = createServer(request.onBridgeConnection)
    let socket!: string
    let channels!: Channels & { file: string }
    const started = await this.#start(request, files, gateway, async (scratch) => {
      socket = join(scratch, 'host')
      await once(bridge.listen(socket), 'listening')
      channels = await localChannels(scratch, !backend || gateway.isBypassed ? options.transport : 'ipc')
      return request.argv(channels.file)
    }).catch((error) => {
      bridge.close()
      throw error
    })

    // Its boot will wait for these. A failure to load them is met there.
    if (gateway.listeners.handover) systemCalls().catch(() => {})
    const { guard } = started
    const confinement: Confinement | undefined = guard && {
      beforeWork: () => guard.beforeWork(),
      afterWork: () => guard.autorun.afterWork(),
      // Once the process has gone, there is no telling its changes from a person's. So this looks while there is.
      beforeEnd: () => guard.autorun.check(),
      followMounts: () => guard.followMounts(),
      afterCell(outputs) {
        const lines = lastLines(outputs)
        gateway.endCell(lines)
        return explainFailures(lines, { settings, workspace, home: files.home, layout: guard.unguardedLayout })
      },
      onInterrupt: () => gateway.cancelAttempts(),
      connectToServer: (port) => gateway.ownServer(new URL(`http://127.0.0.1:${port}`)),
    }
    const refusals = backend ? refusalsIn(workspace, files.scope.denied().write, settings.codePaths) : []
    const sandboxSettings: SandboxBootSettings = {
      network: gateway.listeners.handover,
      refusals,
      is_sandboxed: backend !== null,
    }
    return {
      channels,
      scratch: dirname(socket),
      bootSettings: { socket, workspace, ...sandboxSettings },
      exited: started.exited.finally(() => bridge.close()).then((exit) => started.fault ?? describeExit(exit)),
      log: started.log,
      signal: (name) => signalGroup(started, name),
      end: started.end,
      confinement,
    }
  }

  async install(who: Installing, program: SandboxedProgram, argv: string[]): Promise<Ended> {
    const onNotice = ({ kind, message }: Notice): void => who.notice(kind, message)
    const request = { session: who.session, frame: who.frame, program, onNotice }
    const files = frameFiles(this.#context, request, true)
    const gateway = Gateway.forInstall(this.#context, who)
    const command = async (): Promise<string[]> => withNetwork(argv, gateway.listeners.handover)
    return endOf(await this.#start(request, files, gateway, command), who.signal)
  }

  async build(
    who: Installing,
    { argv, readable, writable, readsProject, isOnline, onOutput }: BuildStep,
  ): Promise<Ended> {
    const { settings, options, host } = this.#context
    const env = kernelEnvironment(environmentBeyondCells(settings, who.session.workspace), options)
    const gateway = isOnline ? Gateway.forInstall(this.#context, who) : undefined
    const scope = readsProject ? fileScopeOf(host, who.session) : undefined
    const given = { workspace: scope?.workspace ?? null, mounts: scope?.mounts() ?? [], canWrite: false }
    const started = await this.start({
      command: async (scratch) => ({
        ...commandOf(withNetwork(argv, gateway?.listeners.handover ?? null)),
        cwd: '/',
        env: { ...env, HOME: join(scratch, 'tmp') },
      }),
      layout(backend) {
        const program = { executable: argv[0] ?? '', folders: readable }
        const layout = baseLayout(backend, settings, { program, env, ...given })
        for (const folder of writable) layout.open(folder, 'write')
        return layout
      },
      scope,
      network: gateway?.isBypassed ? 'machine' : (gateway ?? 'none'),
      onNotice: ({ kind, message }) => who.notice(kind, message),
      onOutput,
    })
    return endOf(started, who.signal)
  }

  async fingerprint(request: Pick<LaunchRequest, 'session' | 'frame' | 'program'>): Promise<string> {
    const backend = await this.backend()
    const layers = backend
      ? frameFiles(this.#context, request).layout(backend).layers()
      : [{ path: request.session.workspace }]
    // A mount stays with the file that it was made on, though another may have taken its name.
    const identified = layers.map((layer) => {
      const stats = statSync(layer.path, { throwIfNoEntry: false })
      return [layer, stats?.ino, stats?.birthtimeMs]
    })
    return JSON.stringify(identified)
  }

  forRemote(...given: Parameters<RemoteSandbox['forRemote']>): RemoteAccess {
    return remoteAccess(this.#context, ...given)
  }

  whyNotMountable(path: string, writable: boolean): string | undefined {
    return whyNotMountable(path, writable, this.#context.settings)
  }

  async #start(
    { session: { workspace }, frame, program, onNotice }: Request,
    { env, home, scope, layout, notices }: FrameFiles,
    gateway: Gateway,
    argv: (scratch: string) => Promise<string[]>,
  ): Promise<Started> {
    const { settings } = this.#context
    const backend = await this.backend(settings.ownCode && frame.depth === 0)
    for (const notice of notices) onNotice(notice)
    return this.start({
      command: async (scratch) => ({
        ...commandOf(await argv(scratch)),
        cwd: workspace,
        env: {
          ...(backend && (await gitDefaults(scratch, settings, workspace))),
          ...env,
          ...(backend && { HOME: frame.depth === 0 ? home : join(scratch, 'tmp') }),
          PATH: [...(program.path ?? []), env.PATH].filter(Boolean).join(delimiter),
          ...program.env,
        },
      }),
      layout,
      scope,
      trustedPython: program.trustedPython,
      network: gateway.isBypassed ? 'machine' : gateway,
      onNotice,
    })
  }
}

async function endOf(started: Started, signal: AbortSignal): Promise<Ended> {
  const { ok, log } = await untilExit(started, signal)
  return { ok, log: ok ? log : (started.fault ?? log) }
}

/** bubblewrap itself would die of the signal, so it goes to the program inside. */
function signalGroup({ pid, processes }: Started, name: NodeJS.Signals): void {
  // It may have ended.
  orElse(() => process.kill(-(processes?.group ?? pid), name))
}
