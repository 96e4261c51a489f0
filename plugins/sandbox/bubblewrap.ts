import { closeSync, openSync, readdirSync, readlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Command } from '#lib/process-tree'
import { HostError } from '#sdk'
import type { Backend, WrapOptions } from './backend.ts'
import type { Layer } from './layout.ts'

const systemFolders = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib32',
  '/lib64',
  '/opt',
  '/nix/store',
  '/gnu/store',
  '/sys',
  '/var/cache/fontconfig',
]
// The rest of /etc may hold keys that the host's own account can read.
const harmlessInEtc =
  /^(ld\.so\..*|alternatives|ca-certificates|crypto-policies|fonts|passwd|group|nsswitch\.conf|resolv\.conf|hosts?(\.conf)?|gai\.conf|services|protocols|localtime|timezone|locale\.\w+|mime\.types|magic.*|os-release|python3.*|matplotlibrc|pip\.conf|R|perl|java.*|OpenCL|glvnd|vulkan|texmf|ImageMagick-\d|terminfo)$/
const certificates = [
  'ssl/certs',
  'ssl/cert.pem',
  'ssl/openssl.cnf',
  'pki/tls/certs',
  'pki/tls/cert.pem',
  'pki/ca-trust',
]
/** For a sandbox on another machine: the paths that it gets, and the pattern of the names in /etc. */
export const systemFiles = {
  system: [...systemFolders, ...certificates.map((name) => `/etc/${name}`)],
  etc: harmlessInEtc.source,
}
const gpuDevice = /^(nvidia.*|dri|kfd|dxg)$/

/** Node has no name for it. It opens a path without the right, or the risk, of reading it. */
const O_PATH = 0o10000000
const firstFreeDescriptor = 3
/** bubblewrap reads the table of mounts anew for each one that it makes. */
const maxRestrictions = 200

/** Where folders are pinned once it runs. */
export const pinsFolder = '/.pins'

/** `help` is the program's own, since long-lived distributions ship versions that lack some options. */
export function bubblewrap(program: string, help: string): Backend {
  const etc = [...readdirSync('/etc').filter((name) => harmlessInEtc.test(name)), ...certificates]

  function wrap(command: Command, { layout, scratch, network, isHeld }: WrapOptions): Command {
    const pins = layout.pinned().map((path): Layer => ({ path, access: 'write', isFolder: true }))
    const layers = [...layout.layers(), ...pins].sort((a, b) => a.path.length - b.path.length)
    const descriptors: number[] = []

    function mount({ path, access, isFolder }: Layer): string[] {
      // A device on a mount that allows none cannot be opened, so reading fails rather than seeming empty.
      if (access === 'hidden' && !isFolder) return ['--ro-bind', '/dev/null', path]
      if (access === 'hidden') return [...(help.includes('--perms') ? ['--perms', '0111'] : []), '--tmpfs', path]
      const option = access === 'write' ? '--bind' : '--ro-bind'
      const couldBeSwapped = layout.accessTo(dirname(path)) === 'write' && help.includes('--bind-fd')
      if (!couldBeSwapped) return [option, path, path]
      descriptors.push(openSync(path, O_PATH))
      if (readlinkSync(`/proc/self/fd/${descriptors.at(-1)}`) !== path)
        throw new HostError('conflict', `${path} changed while the sandbox was being made. Try again.`)
      return [`${option}-fd`, String(firstFreeDescriptor + descriptors.length - 1), path]
    }

    try {
      const seesAll = layers[0]?.path === '/'
      const args = [
        ...['--unshare-all', '--cap-drop', 'ALL', '--die-with-parent', '--new-session'],
        ...(network ? ['--share-net'] : []),
        ...(seesAll
          ? layers.splice(0, 1).flatMap(mount)
          : ['--bind', join(scratch, 'tmp'), '/tmp', '--dir', pinsFolder]),
        ...['--proc', '/proc', '--dev', '/dev'],
        ...readdirSync('/dev').flatMap((name) =>
          gpuDevice.test(name) ? ['--dev-bind-try', `/dev/${name}`, `/dev/${name}`] : [],
        ),
        ...layers.flatMap(mount),
        ...layout.links().flatMap(({ path, target }) => ['--symlink', target, path]),
        ...layers.flatMap(({ path, access, isFolder }) =>
          access === 'hidden' && isFolder ? ['--remount-ro', path] : [],
        ),
        ...(isHeld ? ['--block-fd', String(firstFreeDescriptor + descriptors.length)] : []),
        ...['--remount-ro', '/', '--chdir', command.cwd, '--', command.program, ...command.args],
      ]
      return {
        program,
        args,
        descriptors,
        isHeld,
        cwd: '/',
        env: { ...command.env, TMPDIR: seesAll ? join(scratch, 'tmp') : '/tmp' },
      }
    } catch (error) {
      for (const descriptor of descriptors) closeSync(descriptor)
      throw error
    }
  }

  return {
    kind: 'bubblewrap',
    systemPaths: [...systemFolders, ...etc.map((name) => `/etc/${name}`)],
    maxRestrictions,
    wrap,
  }
}
