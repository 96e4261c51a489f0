import { hash } from 'node:crypto'
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { eventually } from '../support/host.ts'
import { programFolder } from '../support/programs.ts'
import { remoteHost, remoteUser } from '../support/remote.ts'
import { sharedSlurm } from '../support/slurm.ts'
import { sharedSshd } from '../support/sshd.ts'

const sshd = sharedSshd()

async function hostOn(slurm, settings = {}, { config } = sshd) {
  const host = await remoteHost({ sshConfig: config, targets: { cluster: { ...slurm.target, ...settings } } })
  const submit = (command: string, rest = {}) => host.call('jobs.submit', { target: 'cluster', command, ...rest })
  return { ...host, submit }
}
const untilStarted = (job) => eventually(() => expect(existsSync(join(job.remote_dir, 'started/0'))).toBe(true))

function reportsTruly(slurm) {
  test('success, failure and cancelling are reported truly', async () => {
    const host = await hostOn(slurm)
    const good = await host.submit('echo $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE $SLURM_JOB_ID', {
      resources: { cpus: 2, memory: '1.5 GB', time: '90s', partition: 'main' },
    })
    const bad = await host.submit('echo no such genome >&2; exit 3')
    const running = await host.submit(`trap 'exit 0' TERM; sleep 600 & wait`)
    const queued = await host.submit('true', { resources: { partition: 'closed', array: 3 } })
    expect(queued.status).toBe('queued')
    await untilStarted(running)
    for (const job of [running, queued]) expect(await host.jobs('cancel', job)).toMatchObject({ status: 'cancelled' })
    await expect(host.jobs('wait', bad)).rejects.toThrow(/status 3\..*no such genome/s)
    expect(await host.jobs('status', bad)).toMatchObject({ status: 'failed', exit_code: 3 })
    expect(await host.jobs('wait', good, { timeout: 60 })).toMatchObject({ status: 'succeeded', exit_code: 0 })
    expect((await host.jobs('logs', good)).stdout).toBe(`2 1536 ${good.scheduler_id}\n`)
  })
}

const untilGo = 'until [ -e go ]; do sleep 0.2; done'
const release = (job) => writeFileSync(join(job.remote_dir, 'work/go'), '')

function servesOrdinaryUser(slurm) {
  describe("for a user who is not Slurm's administrator", () => {
    const login = sharedSshd({ forceCommand: slurm.user.login })
    const userHost = (settings = {}) => hostOn(slurm, { setup: '', settleSeconds: 2, ...settings }, login)
    const hidden = { resources: { partition: 'hidden' } }

    beforeAll(() => {
      const filters = ['SQUEUE', 'SCANCEL'].map((tool) => `${tool}_PARTITION=main ${tool}_ACCOUNT=x ${tool}_QOS=x`)
      const defaults = 'SCANCEL_STATE=PENDING SBATCH_WAIT=1 SBATCH_ARRAY_INX=5-6 SBATCH_EXPORT=NONE'
      writeFileSync(join(slurm.user.home, '.bashrc'), `export ${filters.join(' ')} ${defaults}\n`)
    })

    test("a job in a hidden partition is followed to its end, or cancelled, whatever the login's variables filter", async () => {
      const host = await userHost({ setup: 'export FROM_SETUP=loaded' })
      const plainly = 'env -u SQUEUE_PARTITION -u SQUEUE_ACCOUNT -u SQUEUE_QOS squeue --noheader'
      const followed = await host.submit(
        `${untilGo}; echo $(id -un) $FROM_SETUP $SQUEUE_PARTITION [$(${plainly})]`,
        hidden,
      )
      const renamed = await host.submit('scontrol update JobId=$SLURM_JOB_ID JobName=fit; sleep 600', hidden)
      const array = await host.submit('sleep 600', { resources: { partition: 'hidden', array: 3, parallel: 1 } })
      for (const job of [followed, renamed, array]) await untilStarted(job)
      await expect(host.jobs('wait', followed, { timeout: 4 })).rejects.toThrow('still running')
      release(followed)
      expect(await host.jobs('wait', followed)).toMatchObject({ status: 'succeeded' })
      // The empty brackets are what squeue shows this user when it is not asked for all.
      expect((await host.jobs('logs', followed)).stdout).toBe('nobody loaded main []\n')

      for (const job of [renamed, array]) {
        expect(await host.jobs('status', job)).toMatchObject({ status: 'running', reason: null })
        expect(await host.jobs('cancel', job)).toMatchObject({ status: 'cancelled' })
      }
      expect(slurm.run('squeue', '--noheader', '--user=nobody')).toBe('')
    })
  })
}

describe('without accounting', () => {
  const slurm = sharedSlurm({ accounting: false })
  reportsTruly(slurm)
  servesOrdinaryUser(slurm)

  test('a job that was given up for lost is found again, and a cancel that cannot look for it fails', async () => {
    const blind = programFolder({ squeue: 'true' })
    const host = await hostOn(slurm, { setup: `${slurm.target.setup}; PATH=${blind}:$PATH`, settleSeconds: 0 })
    const [finishing, endless] = [await host.submit(untilGo), await host.submit('sleep 600')]
    expect([finishing.status, endless.status]).toEqual(['lost', 'lost'])

    writeFileSync(join(blind, 'squeue'), '#!/bin/sh\necho Unable to contact slurm controller; exit 1')
    await expect(host.jobs('cancel', endless)).rejects.toThrow(/may still run.*Unable to contact/)
    rmSync(join(blind, 'squeue'))
    expect(await host.jobs('cancel', endless)).toMatchObject({ status: 'cancelled' })
    release(finishing)
    expect(await host.jobs('wait', finishing)).toMatchObject({ status: 'succeeded' })
    expect(slurm.run('squeue', '--noheader')).toBe('')
  })

  test("the manual's example runs as written", async () => {
    const manual = readFileSync(new URL('../../docs/remote.md', import.meta.url), 'utf8')
    const [, example] = /## Submit jobs\n+```python elsewhere\n(.*?)```/s.exec(manual)
    const python = programFolder({ python: 'exec python3 "$@"' })
    const cluster = { ...slurm.target, setup: `${slurm.target.setup}; PATH=${python}:$PATH` }
    const user = remoteUser(
      { sshConfig: sshd.config, targets: { cluster } },
      {
        'data/counts.csv': 'n\n1\n',
        'fit.py': 'import sys\nopen(sys.argv[4], "w").write(open("data/counts.csv").read() + sys.argv[2])',
        'example.py': `${example}
open("last.txt", "w").write(open("fits/fit-19.csv").read())
print(host.lineage.graph(host.save_artifact("last.txt")["version_id"]))`,
      },
    )
    const ran = await user.labhost(['run', 'example.py'])
    expect(ran).toMatchObject({ status: 0, stdout: expect.stringContaining('data/counts.csv') })
    for (let task = 0; task < 20; task++)
      expect(readFileSync(join(user.cwd, `fits/fit-${task}.csv`), 'utf8')).toBe(`n\n1\n${task}`)
  })

  test('a cell submits a 20-task array, the host is killed, and all 20 outputs come back', async () => {
    const user = remoteUser(
      { sshConfig: sshd.config, targets: { cluster: slurm.target } },
      {
        'seed.txt': 'seed\n',
        'submit.py': `job = host.jobs.submit("cluster",
    "until [ -e go ]; do sleep 0.2; done; (cat seed.txt; echo $LABHOST_TASK_ID) > $LABHOST_TASK_ID.txt",
    ["seed.txt"], ["{task}.txt"], {"array": 20})
# %%
import json
print(json.dumps(job))
# %%
host.jobs.wait(job["job_id"])`,
        'collect.py': `import json
[job] = host.jobs.list()
outputs = host.jobs.wait(job["job_id"])["outputs"]
print(json.dumps([outputs, host.lineage[outputs[19]["version_id"]]]))`,
      },
    )
    const before = slurm.submissions()
    const first = user.start(['run', 'submit.py'])
    const job = await eventually(() => JSON.parse(/^\{.*\}$/m.exec(first.output.stdout)?.[0] ?? first.output.stderr))
    await untilStarted(job)
    first.child.kill('SIGKILL')
    await first.ended
    writeFileSync(join(job.remote_dir, 'work/go'), '')

    const second = await user.labhost(['run', 'collect.py'])
    expect(second).toMatchObject({ status: 0 })
    const [outputs, lineage] = second.json()
    const expected = Array.from({ length: 20 }, (_, n) => ({
      filename: `${n}.txt`,
      checksum: hash('sha256', `seed\n${n}\n`),
    }))
    expect(outputs).toMatchObject(expected)
    expect(JSON.stringify(lineage)).toContain('seed.txt')
    expect(JSON.stringify(lineage)).toContain(job.remote_dir)
    expect(slurm.submissions() - before).toBe(1)
  })

  test('jobs that Slurm has forgotten are still reported truly', async () => {
    const host = await hostOn(slurm)
    const wait = 'until [ -e ~/go ]; do sleep 0.2; done'
    const jobs = [await host.submit(wait), await host.submit(`${wait}; exit 4`), await host.submit('sleep 600')]
    await untilStarted(jobs[2])
    slurm.run('scancel', jobs[2].scheduler_id)
    writeFileSync(join(sshd.home, 'go'), '')
    await expect
      .poll(() => slurm.run('squeue', '--noheader', '--states=all'), { timeout: 90_000, interval: 500 })
      .toBe('')
    const ended = await Promise.all(jobs.map((job) => host.jobs('wait', job, { check: false, timeout: 30 })))
    expect(ended.map(({ status }) => status)).toEqual(['succeeded', 'failed', 'cancelled'])
  })

  test('a controller that does not answer fails no job, and a machine with no Slurm refuses one', async () => {
    const failing = programFolder({ squeue: 'echo Unable to contact slurm controller >&2; exit 1' })
    const host = await hostOn(slurm, { setup: `${slurm.target.setup}; PATH=${failing}:$PATH` })
    const job = await host.submit('true')
    await expect(host.jobs('wait', job, { timeout: 1 })).rejects.toThrow(/still submitting.*Unable to contact/)
    rmSync(join(failing, 'squeue'))
    expect(await host.jobs('wait', job)).toMatchObject({ status: 'succeeded' })

    const absent = programFolder({ sbatch: 'echo no Slurm here >&2; exit 127', squeue: 'exit 127' })
    await expect((await hostOn(slurm, { setup: `PATH=${absent}:$PATH` })).submit('true')).rejects.toThrow(
      'no Slurm here',
    )
  })

  test.each([{ partition: '-no such' }, { gpus: 1 }])('a job that sbatch refuses says why: %j', async (resources) => {
    const host = await hostOn(slurm)
    await expect(host.submit('true', { resources })).rejects.toThrow(/refused the job.*sbatch: error: invalid/is)
  })
})

describe('with accounting', () => {
  const slurm = sharedSlurm({ accounting: true })
  reportsTruly(slurm)
  servesOrdinaryUser(slurm)

  test('a cancelled step under a completed job is not a success, on a cluster that is named', async () => {
    const host = await hostOn(slurm, { sbatchArgs: ['--clusters=lab'] })
    const job = await host.submit(`srun sh -c 'touch began; sleep 600' & until [ -e began ]; do sleep 0.1; done
/usr/bin/scancel $SLURM_JOB_ID.0; wait`)
    expect(job.scheduler_id).toMatch(/^\d+$/)
    await expect(host.jobs('wait', job, { timeout: 60 })).rejects.toThrow(/CANCELLED.* for its step 0/)
    expect(slurm.run('sacct', '-nXP', '-j', job.scheduler_id, '-o', 'State')).toBe('COMPLETED\n')
  })
})
