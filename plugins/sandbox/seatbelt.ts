import { join } from 'node:path'
import type { Backend, WrapOptions } from './backend.ts'

const systemPaths = [
  ...['/usr', '/bin', '/sbin', '/opt', '/nix/store', '/dev', '/etc', '/var/db/timezone', '/var/db/dyld', '/var/select'],
  ...['/System/Library', '/System/Cryptexes', '/System/Volumes/Preboot', '/Applications/Xcode.app'],
  ...['Apple', 'Developer', 'Fonts', 'Frameworks', 'Preferences'].map((name) => `/Library/${name}`),
]

/** Not every service: some, such as the one behind `open`, start programs outside the sandbox. */
const services = [
  'com.apple.system.opendirectoryd.libinfo',
  'com.apple.system.notification_center',
  'com.apple.logd',
  'com.apple.fonts',
  'com.apple.MTLCompilerService',
]
/** pip and the system's own TLS check certificates through it. */
const trustService = 'com.apple.trustd.agent'
const networkServices = [trustService, 'com.apple.SystemConfiguration.configd', 'com.apple.dnssd.service']

const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`

/** In a profile the last rule that matches wins, so deeper layers come later. */
function seatbeltProfile({ layout, scratch, network, proxyPort }: WrapOptions): string {
  const named = [...services, ...(network ? networkServices : proxyPort ? [trustService] : [])].map(
    (name) => `(global-name ${quoted(name)})`,
  )
  return [
    '(version 1)',
    '(deny default)',
    '(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm iokit-open iokit-get-properties pseudo-tty)',
    '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))',
    '(allow signal process-info* (target same-sandbox))',
    `(allow mach-lookup ${named.join(' ')})`,
    '(allow file-read-data (literal "/"))',
    ...layout
      .layers()
      .flatMap(({ path, access }) => [
        `(${access === 'hidden' ? 'deny' : 'allow'} file-read* (subpath ${quoted(path)}))`,
        `(${access === 'write' ? 'allow' : 'deny'} file-write* (subpath ${quoted(path)}))`,
      ]),
    ...layout.pinned().map((folder) => `(deny file-write-unlink (literal ${quoted(folder)}))`),
    '(allow file-read-metadata)',
    '(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))',
    // `!command` runs on a pseudo-terminal. The extension is given only for those that this sandbox opened.
    '(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))',
    '(allow system-socket)',
    `(allow network* (subpath ${quoted(scratch)}))`,
    ...(network ? ['(allow network* (local ip) (remote ip) (literal "/private/var/run/mDNSResponder"))'] : []),
    ...(proxyPort ? [`(allow network-outbound (remote ip ${quoted(`localhost:${proxyPort}`)}))`] : []),
  ].join('\n')
}

export const seatbelt: Backend = {
  kind: 'seatbelt',
  systemPaths,
  maxRestrictions: Number.POSITIVE_INFINITY,
  wrap: (command, options) => ({
    program: '/usr/bin/sandbox-exec',
    args: ['-p', seatbeltProfile(options), command.program, ...command.args],
    cwd: command.cwd,
    env: { ...command.env, TMPDIR: join(options.scratch, 'tmp') },
  }),
}
