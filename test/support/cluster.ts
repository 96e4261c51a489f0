import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { evaluate as evaluateIn, eventually } from './host.ts'
import { pidsMatching } from './processes.ts'
import { sharedSlurm } from './slurm.ts'
import { sharedSshd } from './sshd.ts'

/** Two targets, `plain` and `cluster`, for a user who is not root, on a machine that has no route out. */
export function sharedCluster({ accounting = false } = {}) {
  const slurm = sharedSlurm({ accounting })
  const sshd = sharedSshd({ forceCommand: slurm.user.login })
  const root = join(slurm.user.home, 'labhost')
  const kernels = () => (existsSync(join(root, 'kernels')) ? readdirSync(join(root, 'kernels')) : [])
  const jobs = () => slurm.run('squeue', '--noheader', '--format=%i').split('\n').filter(Boolean)

  /** A folder there, which is that user's. */
  function folder(name: string) {
    const path = join(slurm.user.home, name)
    mkdirSync(path, { recursive: true })
    execFileSync('chown', ['nobody', path])
    return path
  }

  return {
    slurm,
    sshd,
    root,
    jobs,
    options({ setup = '', ...settings }: Record<string, unknown> = {}) {
      const plain = {
        host: 'box',
        root,
        pollSeconds: 0.3,
        setup: `export TMPDIR=${folder('tmp')}\n${setup}`,
        ...settings,
      }
      return { sshConfig: sshd.config, targets: { plain, cluster: { ...plain, scheduler: 'slurm' } } }
    },
    folder,
    /** No job, process, socket or private folder. */
    untilNothingRuns: () =>
      eventually(() => {
        expect(jobs()).toEqual([])
        expect(pidsMatching(root)).toEqual([])
        expect(slurm.run('cat', '/proc/net/unix')).not.toMatch(/labhost-(kernel|\w{8}\/)/)
        expect(readdirSync(folder('tmp'))).toEqual([])
      }),
    kernels,
  }
}

/** All are in one project, so its environment is built there once. */
export async function sessionOn(connection, target: string, more = {}) {
  const session = await connection.openSession({ project: 'remote', target, ...more })
  onTestFinished(() => connection.deleteSession(session.id).catch(() => {}))
  return withCells(session)
}

export function withCells(session) {
  const run = (code: string, options = {}) => session.call('kernel.execute', { code, wait: 300, ...options })
  return { ...session, run, evaluate: (code: string) => evaluateIn({ run }, code) }
}
