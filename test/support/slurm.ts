import { type ChildProcess, execFileSync, spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll } from 'vitest'
import { eventually } from './host.ts'

/**
 * A real one-node Slurm in a private network namespace, for a whole `describe`. It needs root.
 * With `accounting` it has slurmdbd over MariaDB. Without, it has a completion log, and soon forgets ended jobs.
 */
export function sharedSlurm({ accounting }: { accounting: boolean }) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'labhost-slurm-')))
  const at = (name: string) => join(folder, name)
  const env = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin', SLURM_CONF: at('slurm.conf') }
  const daemons: ChildProcess[] = []
  let log = ''

  const enter = () => ['--target', `${daemons[0]?.pid}`, '--net', '--uts']
  const run = (...command: string[]) =>
    execFileSync('nsenter', [...enter(), ...command], { env, encoding: 'utf8', stdio: 'pipe' })
  const until = (check: () => unknown) =>
    eventually(() => check() || Promise.reject(new Error(`Slurm is not up: ${log}`)))

  function start(program: string, args: string[]) {
    const daemon = spawn(program, args, { env, cwd: folder })
    for (const stream of [daemon.stdout, daemon.stderr]) {
      stream.on('data', (text) => {
        log += text
      })
    }
    daemons.push(daemon)
  }
  const startInside = (...command: string[]) => start('nsenter', [...enter(), ...command])

  async function startAccounting() {
    const database = [
      '--no-defaults',
      `--datadir=${at('db')}`,
      '--innodb-log-file-size=8M',
      '--innodb-flush-method=nosync',
    ]
    mkdirSync(at('db'))
    startInside(
      'mariadbd',
      ...database,
      '--user=root',
      '--skip-grant-tables',
      '--bind-address=127.0.0.1',
      `--socket=${at('db.sock')}`,
    )
    await until(() => existsSync(at('db.sock')))
    const settings = `AuthInfo=socket=${at('munge.sock')} DbdHost=localhost SlurmUser=root PidFile=${at('dbd.pid')} StorageType=accounting_storage/mysql StorageHost=127.0.0.1 StorageUser=root`
    writeFileSync(at('slurmdbd.conf'), `${settings.replaceAll(' ', '\n')}\n`, { mode: 0o600 })
    startInside('slurmdbd', '-D')
    await until(() => log.includes('slurmdbd version'))
  }

  beforeAll(async () => {
    chmodSync(folder, 0o755)
    for (const name of ['bin', 'state', 'spool']) mkdirSync(at(name))
    const records = accounting
      ? `AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=localhost\nAccountingStoragePass=${at('munge.sock')}`
      : `JobCompType=jobcomp/filetxt\nJobCompLoc=${at('completions')}\nMinJobAge=2`
    writeFileSync(
      at('slurm.conf'),
      `ClusterName=lab
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=${at('munge.sock')}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
StateSaveLocation=${at('state')}
SlurmdSpoolDir=${at('spool')}
SlurmctldPidFile=${at('ctld.pid')}
SlurmdPidFile=${at('d.pid')}
KillWait=2
${records}
NodeName=localhost CPUs=40 RealMemory=200000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=hidden Nodes=ALL Hidden=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
`,
    )
    start('unshare', [
      '--uts',
      '--net',
      'sh',
      '-ec',
      'hostname localhost; ip link set lo up; ip address add 127.0.0.2/8 dev lo; echo isolated; exec cat',
    ])
    await until(() => log.includes('isolated'))

    writeFileSync(at('munge.key'), randomBytes(128), { mode: 0o600 })
    const mungeFiles = ['key', 'pid', 'seed', 'log'].map((kind) => `--${kind}-file=${at(`munge.${kind}`)}`)
    startInside('munged', '--foreground', '--force', `--socket=${at('munge.sock')}`, ...mungeFiles)
    await until(() => existsSync(at('munge.sock')))
    if (accounting) await startAccounting()
    startInside('slurmctld', '-D')
    startInside('slurmd', '-D')
    await until(() => run('sinfo', '--noheader', '--format=%T').includes('idle'))

    // A login reaches the namespace through these. As at many sites, sbatch has something to say first.
    for (const tool of ['sbatch', 'squeue', 'sacct', 'scancel']) {
      const banner = tool === 'sbatch' ? `echo >>${at('submissions')}; echo 'Account 4711 has 9000 hours left'` : ''
      const script = `#!/bin/sh\n${banner}\nSLURM_CONF=${env.SLURM_CONF} exec nsenter ${enter().join(' ')} /usr/bin/${tool} "$@"\n`
      writeFileSync(at(`bin/${tool}`), script, { mode: 0o755 })
    }
    writeFileSync(at('submissions'), '')

    mkdirSync(at('home'))
    execFileSync('chown', ['nobody', at('home')])
    const asUser = `setpriv --reuid=nobody --regid=nogroup --clear-groups env -C ${at('home')} HOME=${at('home')} SLURM_CONF=${env.SLURM_CONF}`
    const login = `#!/bin/sh\nexec nsenter ${enter().join(' ')} ${asUser} bash -c "$SSH_ORIGINAL_COMMAND"\n`
    writeFileSync(at('login'), login, { mode: 0o755 })
  })

  afterAll(async () => {
    try {
      for (const user of ['root', 'nobody']) run('scancel', `--user=${user}`)
      await until(() => !run('squeue', '--noheader'))
    } finally {
      for (const daemon of daemons.reverse()) if (daemon.kill('SIGKILL')) await once(daemon, 'exit')
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
    }
  })

  return {
    run,
    /** A target's settings for this cluster. */
    target: { host: 'box', scheduler: 'slurm', setup: `export PATH=${at('bin')}:$PATH`, pollSeconds: 0.3 },
    /** An account that is not Slurm's administrator. `login` is an sshd's `forceCommand`. */
    user: { home: at('home'), login: at('login') },
    submissions: () => readFileSync(at('submissions')).length,
  }
}
