import { type Finding, messageOf, type Settings } from '#sdk'
import { builtPython } from '../python/build.ts'
import { candidates } from '../python/candidates.ts'
import { firstUsable } from '../python/interpreter.ts'
import { mayGoWithout, missingSandbox } from '../sandbox/detect.ts'
import { Launcher } from '../sandbox/launcher.ts'
import { kernelEnvironment } from '../sandbox/process/environment.ts'
import type { Options } from './options.ts'

interface Context {
  options: Options
  settings: Settings
}

/** A host with no sandbox still starts unless one is required, since only its cells need one. */
export async function checkSandbox({ options, settings }: Context): Promise<Finding[]> {
  const sandbox = await new Launcher(settings, options).status()
  const { kind, mode } = sandbox
  const subject = 'sandbox'
  if (kind) return [{ status: 'ok', subject, message: kind }]
  const off = 'The sandbox is turned off, so cells can do whatever this account can.'
  const message = mode === 'off' ? off : missingSandbox(sandbox, settings.ownCode)
  return [{ status: mode === 'required' ? 'problem' : 'warning', subject, message }]
}

/** Says which Python a kernel would get. It builds nothing. */
export async function checkPython({ options, settings }: Context): Promise<Finding[]> {
  const launcher = new Launcher(settings, options)
  const { workspace, cacheDir, env } = settings
  const finding = (status: Finding['status'], message: string): Finding => ({ status, subject: 'python', message })
  const sandbox = await launcher.status()
  if (!sandbox.kind && !mayGoWithout(sandbox, settings.ownCode))
    return [finding('warning', 'No interpreter was tried, since there is no sandbox to try one in.')]
  try {
    const built = builtPython({ cacheDir, packages: options.packages })
    const possible = [
      ...candidates(workspace, options, env),
      ...(built ? [{ path: built, source: "labhost's own environment" }] : []),
    ]
    const { interpreter, passedOver } = await firstUsable(possible, {
      launcher,
      settings,
      workspace,
      mounts: () => settings.mounts,
      denied: () => ({ read: [], write: [] }),
      env: kernelEnvironment(env, options),
    })
    return [
      ...passedOver.map(({ message }) => finding('ok', message)),
      interpreter
        ? finding('ok', `Python ${interpreter.version} at ${interpreter.executable} (from ${interpreter.source})`)
        : finding('warning', `No interpreter has ipykernel. The first cell will build an environment in ${cacheDir}.`),
    ]
  } catch (error) {
    return [finding('problem', messageOf(error))]
  } finally {
    await launcher.close()
  }
}
