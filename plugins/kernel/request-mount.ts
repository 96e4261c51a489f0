import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { type Call, clip, type Guarded, HostError, type Mount, type PluginContext } from 'labhost'
import type { methods } from './methods.ts'
import type { Options } from './options.ts'
import type { FileGuard } from './sandbox/file-guard.ts'
import { whyNotMountable } from './sandbox/mountable.ts'
import { follow, isInside } from './sandbox/view.ts'

/** `guardOf` gives that of the caller's kernel, if one is running in a sandbox. */
export function requestMountHandler(
  { settings, host }: PluginContext<Options>,
  guardOf: (call: Call) => FileGuard | undefined,
): Guarded<typeof methods.requestMount> {
  const asked = new WeakMap<Call, Mount>()
  return {
    guard({ path: named, writable }, call) {
      if (call.frame.depth > 0 || call.principal.role !== 'administrator')
        throw new HostError(
          'denied',
          "Only an administrator's own session can ask for a mount. An operator can use --mount.",
        )
      const given = resolve(call.session.workspace, named.replace(/^~(?=\/|$)/, settings.env.HOME ?? homedir()))
      const path = follow(given)?.real
      const isInWorkspace = path !== undefined && isInside(path, call.session.workspace)
      const reason = isInWorkspace ? 'is in the workspace' : whyNotMountable(path ?? given, writable, settings)
      if (reason) throw new HostError('denied', `"${clip(given, 300)}" ${reason}. Ask for a folder or file with data.`)
      if (!path) throw new HostError('not_found', `"${clip(given, 300)}" does not exist on the host's machine.`)
      asked.set(call, { path, given, writable })
      const target = writable ? `${path}:rw` : path
      // A rule that was saved for reading a folder's contents must not open one for writing.
      return { target, aliases: [given, path, `${path}/`], compound: writable, shown: { path, writable } }
    },

    async handle(_, call) {
      const mount = asked.get(call)
      if (!mount || follow(mount.given)?.real !== mount.path)
        throw new HostError('conflict', 'The path no longer leads to what was allowed. Make the call again.')
      host.grantMount(call.session, mount)
      const failure = await guardOf(call)?.followMounts()
      if (failure) call.notice('restart_needed', `The next cell starts a new kernel, because ${failure}.`)
      return { path: mount.path, writable: mount.writable }
    },
  }
}
