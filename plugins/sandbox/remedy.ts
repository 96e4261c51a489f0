/** What is known of a machine on which the sandbox does not work. */
interface Machine {
  platform: string
  /** The bubblewrap that was tried, if there is one. */
  program: string | undefined
  /** Undefined for a file that is not there. */
  read(path: string): string | undefined
}

const installers: [system: RegExp, command: string][] = [
  [/debian|ubuntu/, 'sudo apt install bubblewrap'],
  [/fedora|rhel|centos|amzn/, 'sudo dnf install bubblewrap'],
  [/suse/, 'sudo zypper install bubblewrap'],
  [/arch/, 'sudo pacman -S bubblewrap'],
  [/alpine/, 'sudo apk add bubblewrap'],
]

/** What a person has to do to get a sandbox there. */
export function remedyFor({ platform, program, read }: Machine): string {
  if (platform === 'darwin') return 'Start labhost from a terminal that is not itself in a sandbox.'
  if (platform !== 'linux') return 'Run labhost on Linux, on macOS, or in WSL 2.'
  if (!program) {
    const system =
      read('/etc/os-release')
        ?.match(/^ID(_LIKE)?=.*/gm)
        ?.join() ?? ''
    const command = installers.find(([name]) => name.test(system))?.[1]
    const withoutRoot = 'conda install -c conda-forge bubblewrap'
    return `Install it with: ${command ? `${command}\nOr, without root: ` : ''}${withoutRoot}`
  }
  const setting = (name: string): string | undefined => read(`/proc/sys/${name.replace('.', '/')}`)
  const lasting = (line: string): string =>
    `echo '${line}' | sudo tee /etc/sysctl.d/60-labhost.conf && sudo sysctl --system`
  if (setting('user.max_user_namespaces') === '0')
    return `User namespaces are turned off. Allow them with: ${lasting('user.max_user_namespaces=15000')}`
  if (setting('kernel.unprivileged_userns_clone') === '0')
    return `User namespaces are for root only. Allow them with: ${lasting('kernel.unprivileged_userns_clone=1')}`
  if (read('/.dockerenv') !== undefined || read('/run/.containerenv') !== undefined) {
    const flags = ['seccomp', 'apparmor', 'systempaths'].map((name) => `--security-opt ${name}=unconfined`).join(' ')
    return `This container may not make namespaces. Start it with: ${flags}`
  }
  if (setting('kernel.apparmor_restrict_unprivileged_userns') === '1') {
    return [
      'AppArmor keeps bubblewrap from making namespaces. Load its profile with:',
      'sudo apt install bubblewrap apparmor-profiles',
      'sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/',
      'sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict',
    ].join('\n  ')
  }
  if (/Microsoft/.test(read('/proc/sys/kernel/osrelease') ?? ''))
    return 'WSL 1 has no namespaces. Convert this distribution in Windows with: wsl --set-version NAME 2'
  return `This command has to work, so show it to the machine's administrator: ${program} --unshare-all --ro-bind / / --proc /proc true`
}
