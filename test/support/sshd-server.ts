import { type ChildProcess, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/**
 * A real sshd on loopback, with its own keys, config, known_hosts and home.
 * Its ssh config knows `box`, `behind` (through `box`), `stranger` (an unknown key) and `otp` (no key to log in with).
 * `forceCommand` is a program that every login runs in place of its command.
 */
export function createSshd({ forceCommand = 'none' } = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'labhost-sshd-')))
  const at = (name: string) => join(folder, name)
  const home = at("some one's home")
  let daemon: ChildProcess | undefined

  async function start() {
    let log = ''
    daemon = spawn('/usr/sbin/sshd', ['-D', '-e', '-f', at('sshd_config')])
    await new Promise((resolve, reject) => {
      daemon?.once('exit', () => reject(new Error(`sshd is not up: ${log}`)))
      daemon?.stderr?.on('data', (text) => {
        log += text
        if (log.includes('Server listening')) resolve(undefined)
      })
    })
  }

  async function stop() {
    if (daemon?.kill()) await once(daemon, 'exit')
  }

  async function setUp() {
    const probe = createServer().listen(0, '127.0.0.1')
    await once(probe, 'listening')
    const { port } = probe.address() as AddressInfo
    probe.close()
    for (const key of ['host', 'user']) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', at(key)])
    if (process.getuid?.() === 0) mkdirSync('/run/sshd', { recursive: true })
    mkdirSync(home)
    const files = {
      [join(home, '.bashrc')]: `echo >>${at('logins')}; echo 'Welcome. Quota: 2048 GB'; echo 12345; printf 77`,
      [at('logins')]: '',
      [at('known_hosts')]: `box ${readFileSync(at('host.pub'))}`,
      [at('sshd_config')]: `ListenAddress 127.0.0.1:${port}
HostKey ${at('host')}
AuthorizedKeysFile ${at('user.pub')}
SetEnv "HOME=${home}"
PidFile none
Subsystem sftp internal-sftp
StrictModes no
UsePAM no
PermitUserRC no
ForceCommand ${forceCommand}
PasswordAuthentication no
KbdInteractiveAuthentication yes`,
      [at('ssh_config')]: `Host behind
  ProxyJump box
Host stranger
  HostKeyAlias stranger
  StrictHostKeyChecking no
Host otp
  IdentityFile none
  ControlMaster auto
  ControlPath ${at('master')}
Host * !otp
  IdentityFile ${at('user')}
Host *
  HostName 127.0.0.1
  Port ${port}
  HostKeyAlias box
  KexAlgorithms curve25519-sha256
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile ${at('known_hosts')}
  GlobalKnownHostsFile none`,
    }
    for (const [path, text] of Object.entries(files)) writeFileSync(path, `${text}\n`)
    await start()
    return port
  }

  async function tearDown() {
    await stop()
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
  }

  const logins = () => readFileSync(at('logins')).length
  return { home, config: at('ssh_config'), userKey: at('user'), start, stop, logins, setUp, tearDown }
}
