import { builtPython } from 'labhost/plugins/environments/contract'
import { openSandbox } from 'labhost/plugins/sandbox/contract'
import { type Finding, messageOf, type Settings } from '#sdk'
import { candidates, chosenEnvironment } from './candidates.ts'
import { firstUsable } from './interpreter.ts'
import type { Options } from './options.ts'

/** Says which Python a kernel would get. It builds nothing. */
export async function checkPython(settings: Settings, options: Options): Promise<Finding[]> {
  const { workspace, cacheDir, env } = settings
  const finding = (status: Finding['status'], message: string): Finding => ({ status, subject: 'python', message })
  const sandbox = await openSandbox(settings, options)
  if ((await sandbox.isOn().catch(() => 'refused')) === 'refused')
    return [finding('warning', 'No interpreter was tried, since there is no sandbox to try one in.')]
  try {
    const chosen = chosenEnvironment(workspace, options)
    if (chosen) return [finding('ok', `Kernels use the environment ${Object.values(chosen)}.`)]
    const built = builtPython({ cacheDir, packages: options.packages })
    const possible = [
      ...candidates(workspace, options, env),
      ...(built ? [{ path: built, source: "labhost's own environment" }] : []),
    ]
    const scope = { workspace, mounts: () => settings.mounts, denied: () => ({ read: [], write: [] }) }
    const { interpreter, passedOver } = await firstUsable(possible, { sandbox, settings, scope })
    return [
      ...passedOver.map(({ message }) => finding('ok', message)),
      interpreter
        ? finding('ok', `Python ${interpreter.version} at ${interpreter.executable} (from ${interpreter.source})`)
        : finding('warning', `No interpreter has ipykernel. The first cell will build an environment in ${cacheDir}.`),
    ]
  } catch (error) {
    return [finding('problem', messageOf(error))]
  } finally {
    await sandbox.close()
  }
}
