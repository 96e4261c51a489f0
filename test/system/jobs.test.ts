import { execFileSync, spawn } from 'node:child_process'
import { hash, randomBytes } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import credentials from 'labhost/plugins/credentials'
import { expect, onTestFinished, test, vi } from 'vitest'
import { eventually } from '../support/host.ts'
import { pidsMatching } from '../support/processes.ts'
import { remoteHost, remoteUser } from '../support/remote.ts'
import { sharedSshd } from '../support/sshd.ts'

const sshd = sharedSshd()
const awkward = `-o "it's" $(odd)`
const quick = { pollSeconds: 0.1, root: `~/${awkward}` }
const targets = { box: quick, behind: quick, stranger: quick, otp: quick, [awkward]: { ...quick, host: 'box' } }
const options = { sshConfig: sshd.config, targets }

async function box(more = {}, config = {}) {
  const host = await remoteHost({ ...options, ...more }, config)
  const submit = (command: string, rest = {}) => host.call('jobs.submit', { target: 'box', command, ...rest })
  return { ...host, submit }
}
const untilGo = 'until [ -e go ]; do sleep 0.05; done'
const release = (job) => writeFileSync(join(job.remote_dir, 'work/go'), '')

test('inputs are staged and outputs return with their lineage, whatever they are called', async () => {
  const host = await box()
  const bytes = randomBytes(3_000_000)
  mkdirSync(join(host.workspace, 'in put'))
  writeFileSync(join(host.workspace, 'in put', awkward), bytes)
  writeFileSync(join(host.workspace, 'empty'), '')
  const job = await host.submit(
    `mkdir out; cat 'in put'/* empty >"out/-a 'b'\n[1]"; touch -- -n; echo said; echo warned >&2`,
    {
      target: awkward,
      inputs: [`in put/${awkward}`, 'empty'],
      outputs: ['out', '-*'],
    },
  )
  const { outputs, ...ended } = await host.jobs('wait', job)
  expect(ended).toMatchObject({ status: 'succeeded', exit_code: 0, remote_dir: join(sshd.home, awkward, job.job_id) })
  expect(outputs).toMatchObject([
    { filename: "out/-a 'b'\n[1]", checksum: hash('sha256', bytes) },
    { filename: '-n', size_bytes: 0 },
  ])
  const lineage = JSON.stringify(await host.call('lineage', { version_id: outputs[0].version_id }))
  expect(lineage).toContain('in put/-o')
  expect(lineage).toContain(job.job_id)
  expect((await host.jobs('wait', job)).outputs).toEqual(outputs)
  expect(await host.jobs('logs', job)).toEqual({ task: 0, stdout: 'said\n', stderr: 'warned\n', truncated: false })
  expect(await host.jobs('logs', job, { max_bytes: 3 })).toMatchObject({ stdout: 'id\n', truncated: true })
})

test.each([
  ['echo no such genome >&2; exit 255', {}, 'failed', /status 255\..*no such genome/s],
  ['false | cat; echo carried on', {}, 'failed', /status 1\.\nIt printed nothing/],
  ['touch 0.csv', { outputs: ['{task}.csv'], resources: { array: 2 } }, 'failed', /made no "1.csv"/],
  ['sleep 30', { resources: { time: '1s' } }, 'timeout', /past its time limit/],
  ['kill -KILL 0', {}, 'lost', /left no exit status/],
])('"%s" is not a success', async (command, rest, status, message) => {
  const host = await box()
  const job = await host.submit(command, rest)
  await expect(host.jobs('wait', job)).rejects.toThrow(message)
  expect(await host.jobs('status', job)).toMatchObject({ status })
})

test('an array reports each task, and gives up what it made only when asked', async () => {
  const host = await box()
  const job = await host.submit('echo task $LABHOST_TASK_ID; [ $LABHOST_TASK_ID != 2 ]; touch $LABHOST_TASK_ID.txt', {
    outputs: ['*.txt'],
    resources: { array: '1-3', parallel: 2 },
  })
  await expect(host.jobs('wait', job)).rejects.toThrow(/1 of 3 tasks did not succeed.*task 2/s)
  const { tasks, outputs } = await host.jobs('wait', job, { check: false })
  expect(tasks.map(({ status }) => status)).toEqual(['succeeded', 'failed', 'succeeded'])
  expect(outputs.map(({ filename }) => filename)).toEqual(['1.txt', '3.txt'])
})

test('a cancel ends every process, even of a job that then exits with 0, and leaves an ended job as it was', async () => {
  const host = await box()
  const job = await host.submit(`trap 'exit 0' TERM; sleep 601.25 & wait`, { resources: { time: '1h' } })
  await eventually(() => expect(pidsMatching('sleep 601.25')).toHaveLength(1))
  expect(await host.jobs('cancel', job)).toMatchObject({ status: 'cancelled', exit_code: null })
  expect(pidsMatching('sleep 601.25')).toEqual([])

  const finished = await host.submit(untilGo)
  release(finished)
  await eventually(() => expect(existsSync(join(finished.remote_dir, 'exit/0'))).toBe(true))
  expect(await host.jobs('cancel', finished)).toMatchObject({ status: 'succeeded' })
})

test('a cancel reaches processes that have left the session or outlived the first, even with the folder gone', async () => {
  const host = await box({ targets: { box: { ...quick, settleSeconds: 0 } } })
  const sleep = `sleep 602.${process.pid}`
  const job = await host.submit(`setsid ${sleep} & ${sleep}`)
  await eventually(() => expect(pidsMatching(sleep)).toHaveLength(2))
  process.kill(Number(job.scheduler_id), 'SIGKILL')
  await expect(host.jobs('wait', job, { timeout: 0.3 })).rejects.toThrow('still running')
  rmSync(job.remote_dir, { recursive: true })
  await host.jobs('cancel', job)
  expect(pidsMatching(sleep)).toEqual([])
})

test('a wait for an old job seldom polls, and still hears at once of a cancel', async () => {
  const host = await box()
  const job = await host.submit(untilGo)
  const now = Date.now
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + 3_600_000)
  onTestFinished(() => clock.mockRestore())
  const before = sshd.logins()
  await expect(host.jobs('wait', job, { timeout: 4 })).rejects.toThrow('still running')
  expect(sshd.logins() - before).toBe(2)
  const [waited] = await Promise.all([host.jobs('wait', job, { check: false }), host.jobs('cancel', job)])
  expect(waited.status).toBe('cancelled')
})

test('outputs reach the workspace in one call, under the rules, and replace nothing unasked', async () => {
  const host = await box({}, { rules: [{ method: '*', target: 'raw/*', decision: 'deny' }] })
  const job = await host.submit(`${untilGo}; mkdir out; echo 1 >a.txt; echo 2 >out/b.txt`, {
    outputs: ['a.txt', 'out'],
  })
  const read = (path) => readFileSync(join(host.workspace, path), 'utf8')
  await expect(host.jobs('download', job)).rejects.toThrow('jobs.wait first')
  release(job)
  const { outputs } = await host.jobs('wait', job)

  await host.call('materialise_artifact', { version_id: outputs[0].version_id })
  expect(read('a.txt')).toBe('1\n')
  await expect(host.jobs('download', job, { folder: 'raw' })).rejects.toMatchObject({ code: 'denied' })
  const copies = await host.jobs('download', job)
  expect(copies.map(({ path }) => read(path))).toEqual(['1\n', '2\n'])
  expect(await host.call('lineage', { version_id: copies[1].version_id })).toMatchObject({
    inputs: [{ version_id: outputs[1].version_id }],
  })
  expect((await host.jobs('wait', job)).outputs).toEqual(outputs)

  writeFileSync(join(host.workspace, 'a.txt'), 'mine')
  await expect(host.jobs('download', job)).rejects.toMatchObject({ code: 'conflict' })
  expect(read('a.txt')).toBe('mine')
  await host.jobs('download', job, { overwrite: true })
  expect(read('a.txt')).toBe('1\n')
})

function writeProfile(text: string) {
  writeFileSync(join(sshd.home, '.bash_profile'), text)
  onTestFinished(() => rmSync(join(sshd.home, '.bash_profile')))
}

test('the setup and the job have `module`, under a profile that prompts, sets options and hands over to another shell', async () => {
  mkdirSync(join(sshd.home, 'modules'))
  for (const name of ['one', 'two']) writeFileSync(join(sshd.home, 'modules', name), `#%Module\nsetenv ${name} ${name}`)
  writeProfile(`export MODULEPATH=~/modules
read -p 'Which project? ' project; cd /; set -u -o noclobber; IFS=,; cat() { echo meow; }
exec sh`)
  const host = await box({ targets: { box: { ...quick, setup: 'module load one' } } })
  writeFileSync(join(host.workspace, 'in.txt'), 'staged\n')
  const job = await host.submit('module load two; echo $one $two; cat in.txt', { inputs: ['in.txt'] })
  await host.jobs('wait', job)
  expect((await host.jobs('logs', job)).stdout).toBe('one two\nstaged\n')
})

test('no job starts after a setup line that fails, or a profile that logs out', async () => {
  const host = await box({ targets: { box: { setup: '[ -e absent ] && exit\nmodule load absent\ntrue' } } })
  await expect(host.submit('true')).rejects.toThrow(/Unable to locate a modulefile for 'absent'.*setup failed/s)
  writeProfile('exit')
  await expect(host.submit('true')).rejects.toThrow('by its profile')
  expect(await host.call('jobs.list')).toEqual([])
})

test('submit returns at once, and a poll that cannot connect fails no job', async () => {
  const host = await box()
  const job = await host.submit(untilGo)
  expect(job.status).toBe('running')
  await sshd.stop()
  try {
    await expect(host.jobs('wait', job, { timeout: 0.5 })).rejects.toThrow(/still running.*Connection refused/)
    expect(await host.jobs('status', job)).toMatchObject({ status: 'running', poll_error: expect.any(String) })
    await expect(host.submit('true')).rejects.toMatchObject({ code: 'unavailable' })
    release(job)
  } finally {
    await sshd.start()
  }
  expect(await host.jobs('wait', job)).toMatchObject({ status: 'succeeded', poll_error: null })
  expect(await host.call('jobs.list')).toHaveLength(1)
})

test('many jobs share one poll', async () => {
  const host = await box({ targets: { box: { pollSeconds: 1 } } })
  const jobs = await Promise.all([1, 2, 3, 4, 5].map(() => host.submit(untilGo)))
  for (const job of jobs) release(job)
  await eventually(() => expect(jobs.every((job) => existsSync(join(job.remote_dir, 'exit/0')))).toBe(true))
  const before = sshd.logins()
  await Promise.all(jobs.map((job) => host.jobs('wait', job)))
  expect(sshd.logins() - before).toBe(1)
})

test('a key, or a launch that is repeated, never runs a job twice', async () => {
  const host = await box()
  const count = join(sshd.home, 'runs')
  const [job, twin] = await Promise.all([1, 2].map(() => host.submit('echo >>~/runs', { key: 'fit' })))
  expect(twin.job_id).toBe(job.job_id)
  await host.jobs('wait', job)
  execFileSync('bash', ['launch.sh'], { cwd: job.remote_dir, env: { ...process.env, HOME: sshd.home } })
  expect(await host.submit('echo >>~/runs', { key: 'fit' })).toMatchObject({ job_id: job.job_id, status: 'succeeded' })
  await expect(host.submit('other', { key: 'fit' })).rejects.toMatchObject({ code: 'conflict' })
  expect(readFileSync(count, 'utf8')).toBe('\n')
})

test('a host that is killed between storing a job and launching it leaves the launch to the next', async () => {
  // The second connection is the launch, and it stalls here.
  const setup = 'echo >>~/seen; [ "$(wc -l <~/seen)" != 2 ] || { touch ~/stalled; sleep 2; exit 1; }'
  const user = remoteUser({ ...options, targets: { box: { setup, pollSeconds: 0.1 } } })
  const submitting = user.start(['call', 'jobs.submit', JSON.stringify({ target: 'box', command: 'echo >>~/late' })])
  await eventually(() => expect(readdirSync(sshd.home)).toContain('stalled'))
  submitting.child.kill('SIGKILL')
  await submitting.ended

  const [{ job_id }] = (await user.labhost(['call', 'jobs.list'])).json().result
  const waited = await user.labhost(['call', 'jobs.wait', JSON.stringify({ job_id })])
  expect(waited.json().result.status).toBe('succeeded')
  expect(readFileSync(join(sshd.home, 'late'), 'utf8')).toBe('\n')
})

test('outputs that are too large, or were cut short after the end, are not saved', async () => {
  const host = await box({ maxOutputBytes: 10 })
  await expect(host.jobs('wait', await host.submit('seq 9 >a', { outputs: ['a'] }))).rejects.toThrow('They remain in')
  const job = await host.submit('seq 3 >a', { outputs: ['a'] })
  await eventually(async () => expect((await host.jobs('status', job)).status).toBe('succeeded'))
  for (const [text, message] of [
    ['1', 'Could not fetch'],
    ['1\n2\n3\n4\n', 'has changed'],
  ]) {
    writeFileSync(join(job.remote_dir, 'work/a'), text)
    await expect(host.jobs('wait', job)).rejects.toThrow(message)
  }
  expect(JSON.stringify(await host.call('artifacts'))).not.toContain(job.job_id)
})

test('a jump host works, and an unknown host key is refused even if the config would take it', async () => {
  const host = await box()
  expect((await host.jobs('wait', await host.submit('true', { target: 'behind' }))).status).toBe('succeeded')
  await expect(host.submit('true', { target: 'stranger' })).rejects.toThrow('host key is unknown')
})

test('a host that wants a one-time code is refused with the remedy, which then works', async () => {
  const host = await box()
  await expect(host.submit('true', { target: 'otp' })).rejects.toThrow(/one-time code.*ControlMaster auto.*ssh 'otp'/)
  const master = spawn('ssh', ['-F', sshd.config, '-i', sshd.userKey, '-N', 'otp'])
  onTestFinished(() => void master.kill())
  await eventually(() => expect(readdirSync(dirname(sshd.config))).toContain('master'))
  expect((await host.jobs('wait', await host.submit('true', { target: 'otp' }))).status).toBe('succeeded')
})

test('jobs belong to their project, and a secret is scrubbed from them', async () => {
  const host = await box({}, { plugins: [credentials] })
  const job = await host.submit('echo plum-orchard')
  await host.call('credentials.set', { name: 'k', value: 'plum-orchard' })
  await host.jobs('wait', job)
  const listed = await (await host.openSession()).call('jobs.list')
  expect(listed).toMatchObject([{ job_id: job.job_id }])
  expect(JSON.stringify([listed, await host.jobs('logs', job)])).not.toContain('orchard')
  const outsider = await host.openSession({ project: 'other' })
  await expect(outsider.call('jobs.cancel', { job_id: job.job_id })).rejects.toMatchObject({ code: 'not_found' })
})
