import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { foldersHiddenFrom } from 'labhost/plugins/files/contract'
import { handoutFolder, type LaunchRequest, writesUnasked } from 'labhost/plugins/kernel/contract'
import { isWithin } from '#lib/paths'
import { makeFolder } from '#lib/sync'
import type { Environment, Mount, Notice, PluginContext } from '#sdk'
import type { Backend } from './backend.ts'
import { checkoutAround } from './checkout.ts'
import { type FileScope, fileScopeOf, projectFolders } from './contract.ts'
import { kernelEnvironment } from './environment.ts'
import type { FileLayout } from './layout.ts'
import { baseLayout } from './layouts.ts'
import type { Options } from './options.ts'

/** The files and variables that a frame's process gets, with no more rights than the frame has. */
export interface FrameFiles {
  env: Environment
  home: string
  scope: FileScope
  notices: Notice[]
  layout(backend: Backend): FileLayout
}

/** Makes those of the folders that are missing. */
export function frameFiles(
  { host, settings, options }: PluginContext<Options>,
  { session, frame, program }: Pick<LaunchRequest, 'session' | 'frame' | 'program'>,
  isInstall = false,
): FrameFiles {
  const { workspace } = session
  const { own, shared } = projectFolders(session, settings)
  // A team has a shared one only if its members once shared it. They can still read what they kept there.
  const [home, sharedHome] = [join(own, 'home'), join(shared, 'home')]
  const message = `You now have a home folder and packages of your own. Install again what you need. The home folder that your project shared can be read at ${sharedHome}.`
  const notices = !existsSync(home) && existsSync(sharedHome) ? [{ kind: 'own_environment', message }] : []
  for (const folder of [home, handoutFolder(session)]) makeFolder(folder)

  const env = kernelEnvironment(settings.env, options)
  const sources = (program.sourceFolders ?? []).map((path) => ({ path, given: path, writable: false }))
  const needed = [...checkoutAround(workspace, settings), ...sources]

  /** What an operator or a person has said of a folder holds for all that lies in it. */
  function mounts(): Mount[] {
    const given = host.mounts(session)
    return [...given, ...needed.filter((each) => !given.some(({ path }) => isWithin(each.path, path)))]
  }

  function layout(backend: Backend): FileLayout {
    // What a child left among the packages or in the home folder would run with its parent's rights.
    const isRoot = frame.depth === 0
    const canWrite = writesUnasked(frame)
    const layout = baseLayout(backend, settings, { program, env, workspace, mounts: mounts(), canWrite })
    for (const name of foldersHiddenFrom(frame)) layout.restrict(join(workspace, name), 'hidden')
    if (isRoot && settings.team) layout.open(sharedHome, 'read')
    if (isRoot) layout.open(home, 'write')
    if (program.packageFolder) layout.open(program.packageFolder, isRoot || isInstall ? 'write' : 'read')
    return layout.open(handoutFolder(session), 'read')
  }

  return { env, home, notices, layout, scope: { ...fileScopeOf(host, session), mounts } }
}
