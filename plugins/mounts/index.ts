import { realpath } from 'node:fs/promises'
import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { kernels } from 'labhost/plugins/kernel/contract'
import { isWithin } from '#lib/paths'
import { clip } from '#lib/wording'
import { type Call, defineMethod, definePlugin, HostError, type Mount, z } from '#sdk'

const requestMount = defineMethod({
  name: 'request_mount',
  summary: 'Ask a person to open a folder or file outside the workspace to this session. Variables are kept.',
  description:
    'It stays open to the session until the host stops. Nobody is asked for the whole home folder, a secret ' +
    'path or a system folder, and a folder on PATH can only be read. Before Linux 5.12, and on macOS, the next ' +
    'cell starts a new kernel.',
  example: 'host.request_mount("/data/reference")',
  input: z.strictObject({
    path: z
      .string()
      .min(1)
      .max(4096)
      .refine((path) => !path.includes('\0'), 'it holds a NUL character'),
    writable: z.boolean().default(false),
  }),
  output: z.object({ path: z.string().describe('With links resolved.'), writable: z.boolean() }),
  policy: { effect: 'write', default: 'ask', guarded: true, taped: true, target: ({ path }) => path },
  timeout: null,
})

const realOrNone = (path: string): Promise<string | undefined> => realpath(path).catch(() => undefined)

export default definePlugin({
  id: 'mounts',
  apiVersion: 1,
  summary: 'Folders outside the workspace, opened when a person agrees.',
  methods: { requestMount },
  needs: { kernels },

  activate({ settings, host, needs }) {
    const asked = new WeakMap<Call, Mount>()
    return {
      requestMount: {
        async guard({ path: named, writable }, call) {
          const { workspace, remote } = call.session
          if (remote)
            throw new HostError(
              'denied',
              `A session on "${remote.target}" has only the target's "mounts", which an operator can add to.`,
            )
          if (call.frame.depth > 0 || call.principal.role !== 'administrator')
            throw new HostError(
              'denied',
              "Only an administrator's own session can ask for a mount. An operator can use --mount.",
            )
          const given = resolve(workspace, named.replace(/^~(?=\/|$)/, settings.env.HOME ?? homedir()))
          const path = await realOrNone(given)
          const isInWorkspace = path !== undefined && isWithin(path, workspace)
          const reason = isInWorkspace ? 'is in the workspace' : needs.kernels.whyNotMountable(path ?? given, writable)
          if (reason)
            throw new HostError('denied', `"${clip(given, 300)}" ${reason}. Ask for a folder or file with data.`)
          if (!path) throw new HostError('not_found', `"${clip(given, 300)}" does not exist on the host's machine.`)
          asked.set(call, { path, given, writable })
          const target = writable ? `${path}:rw` : path
          // A rule that was saved for reading a folder's contents must not open one for writing.
          return { target, aliases: [given, path, `${path}/`], compound: writable, shown: { path, writable } }
        },

        async handle(_, call) {
          const mount = asked.get(call)
          if (!mount || (await realOrNone(mount.given)) !== mount.path)
            throw new HostError('conflict', 'The path no longer leads to what was allowed. Make the call again.')
          host.grantMount(call.session, mount)
          const failure = await needs.kernels.followMounts(call)
          if (failure) call.notice('restart_needed', `The next cell starts a new kernel, because ${failure}.`)
          return { path: mount.path, writable: mount.writable }
        },
      },
    }
  },
})
