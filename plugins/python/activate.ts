import { kernels, type Language } from 'labhost/plugins/kernel/contract'
import type { Call, Implementation } from '#sdk'
import { Python } from './language.ts'
import type { methods } from './methods.ts'
import type { Context } from './needs.ts'
import { PythonRuntime } from './runtime.ts'

export function activate(context: Context): Implementation<typeof methods> & { language: Language } {
  const { host, log } = context
  const language = new Python(context)
  context.onDispose(() => language.close())

  /** The kernel plugin holds this one active, so this one cannot have it among its needs. */
  async function running(call: Call): Promise<PythonRuntime | undefined> {
    const runtime = await host.withService(kernels, async (service) => service.runtime(call))
    return runtime instanceof PythonRuntime ? runtime : undefined
  }

  return {
    language,
    async install({ packages }, call) {
      const onProgress = (message: string): void => {
        log(message)
        host.emit(call.session, 'kernel_setup', { message })
      }
      const runtime = (await running(call)) ?? (await language.runtime(call.session, onProgress))
      const pipLog = await runtime.install(call, packages)
      if (/^\s*Attempting uninstall/m.test(pipLog) && (await running(call))) {
        call.notice(
          'restart_advised',
          'A package changed its version. If it is already imported, restart the kernel to use the new one.',
        )
      }
      return { ok: true, packages, python: runtime.program.executable, log: pipLog }
    },
    async choose({ python }, call) {
      const { executable, version } = await language.choose(call.session, python)
      const inUse = (await running(call))?.program.executable
      return { python: executable, version, restart_required: inUse !== undefined && inUse !== executable }
    },
  }
}
