import { buildingFor } from 'labhost/plugins/environments/contract'
import { kernels, type Language } from 'labhost/plugins/kernel/contract'
import { some } from '#lib/wording'
import { type Call, HostError, type Implementation } from '#sdk'
import type { PythonKernels } from './contract.ts'
import { Python } from './language.ts'
import type { methods } from './methods.ts'
import type { Context } from './needs.ts'
import { RemoteRuntime } from './remote.ts'
import { PythonRuntime, type Runtime } from './runtime.ts'

export function activate(
  context: Context,
): Implementation<typeof methods> & { language: Language; pythonKernels: PythonKernels } {
  const { host } = context
  const language = new Python(context)
  context.onDispose(() => language.close())

  /** The kernel plugin holds this one active, so this one cannot have it among its needs. */
  async function running(call: Call): Promise<Runtime | undefined> {
    const runtime = await host.withService(kernels, async (service) => service.runtime(call))
    return runtime instanceof PythonRuntime || runtime instanceof RemoteRuntime ? runtime : undefined
  }

  async function runtimeFor(call: Call): Promise<Runtime> {
    return (await running(call)) ?? language.runtime(call.session, buildingFor(context, call).onProgress)
  }

  function adviseRestart(call: Call): void {
    call.notice(
      'restart_advised',
      'A package changed its version. If it is already imported, restart the kernel to use the new one.',
    )
  }

  async function fromConda(call: Call, runtime: Runtime, specs: string[], channels: string[]): Promise<string> {
    const changed = await runtime.installFromConda(buildingFor(context, call), specs, channels)
    if ((await running(call)) === runtime)
      await host.withService(kernels, (service) =>
        service.inspect(call, { topic: 'activate', arguments: runtime.activation }),
      )
    return changed.length > 0 ? `Installed ${some(changed, 50)}.` : 'They were installed already.'
  }

  return {
    language,
    pythonKernels: {
      available: (session) => language.available(session),
      startWith: (session, start) => language.startWith(session, start),
      addFromConda: async (call, specs, channels) => fromConda(call, await runtimeFor(call), specs, channels),
      noteR: async (call, lock) => (await running(call))?.noteR(lock),
    },
    async install({ packages, source, channels }, call) {
      if (channels && source !== 'conda') throw new HostError('invalid_input', 'Only source="conda" takes channels.')
      const runtime = await runtimeFor(call)
      const before = runtime.packages()
      const log = await (source === 'conda'
        ? fromConda(call, runtime, packages, channels ?? [])
        : runtime.install(call, packages))
      const hasChanged = Object.entries(runtime.packages()).some(
        ([name, version]) => (before[name] ?? version) !== version,
      )
      if (hasChanged && (await running(call))) adviseRestart(call)
      return { ok: true, packages, python: runtime.program.executable, log }
    },
    async choose(choice, call) {
      const { executable, version } = await language.choose(buildingFor(context, call), choice)
      const inUse = (await running(call))?.program.executable
      return { python: executable, version, restart_required: inUse !== undefined && inUse !== executable }
    },
  }
}
