import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { tempFolder } from '../../../test/support/host.ts'
import { programFolder } from '../../../test/support/programs.ts'
import { readPoll } from './evidence.ts'
import { scriptsOf } from './folder.ts'
import { pauseSeconds } from './poller.ts'
import { judge } from './verdict.ts'

function verdictOn(lines: string[], more = {}) {
  const job = { job_id: 'j', scheduler: 'slurm', scheduler_id: '7', resources: {}, tasks: [], ...more }
  return judge(job, readPoll(['folder|j|7|', ...lines].join('\n'))(job))
}
const exited = 'exit|j|0|0'

test.each([
  [[exited, 'record|7|COMPLETED', 'record|7.batch|COMPLETED'], 'succeeded', true],
  [[exited, 'record|7|COMPLETED', 'record|7.0|OUT_OF_MEMORY'], 'failed', true],
  [[exited, 'record|7|COMPLETED', 'record|7.batch|CANCELLED by 123'], 'failed', true],
  [[exited, 'record|7|COMPLETED', 'record|77.0|OUT_OF_MEMORY'], 'succeeded', true],
  [[exited, 'queue|j|7|COMPLETED|None', 'record|7|RUNNING'], 'succeeded', false],
  [[exited, 'queue|j|7|COMPLETED|None', 'accounting|down'], 'succeeded', false],
  [[exited, 'queue|j|7|COMPLETING|None'], 'running', true],
  [[exited, 'queue|j|7|A_NEW_STATE|None'], 'running', true],
  [[exited, 'accounting|off', 'started|j|0|7', 'completion|j|7|TIMEOUT'], 'timeout', true],
  [['record|7|CANCELLED by 123', 'record|7.batch|CANCELLED'], 'cancelled', true],
  [['accounting|off', 'cancel|j'], 'cancelled', true],
  [['accounting|off', 'cancel|j', 'queue|j|7|FAILED|'], 'cancelled', true],
  [['accounting|off'], 'lost', false],
  [['record|7|RUNNING|/jobs/j', 'record|7.batch|RUNNING|'], 'running', true],
  [['record|7|RUNNING|/jobs/j', 'cancel|j'], 'running', true],
  [['record|7|PENDING|/jobs/j'], 'queued', true],
  [['record|7|COMPLETED|/another/folder', 'record|7.batch|COMPLETED|'], 'lost', false],
])('%j is %s', (lines, status, isSettled) => {
  expect(verdictOn(lines)).toMatchObject({ status, isSettled })
})

test("a task's failure is remembered after Slurm has forgotten it", () => {
  const resources = { array: 2 }
  const early = verdictOn(['accounting|off', exited, 'queue|j|7_0|OUT_OF_MEMORY|', 'queue|j|7_1|PENDING|'], {
    resources,
  })
  expect(early.status).toBe('running')
  expect(verdictOn(['accounting|off', exited, 'exit|j|1|0'], { resources, tasks: early.tasks })).toMatchObject({
    status: 'failed',
    reason: '1 of 2 tasks did not succeed. Task 0: Slurm reports OUT_OF_MEMORY.',
  })
})

test('a wait polls every 5 s at first, and every two minutes after twenty', () => {
  const pauses = [0, 50, 300, 1200, 86_400].map((seconds) => pauseSeconds({ pollSeconds: 5 }, seconds * 1000))
  expect(pauses).toEqual([5, 5, 30, 120, 120])
  expect(pauseSeconds({ pollSeconds: 600 }, 86_400_000)).toBe(600)
})

test('the job id is found among the numbers of a banner, and sbatch runs once', () => {
  const plan = { id: 'j', command: 'true', resources: {} }
  const cwd = tempFolder(scriptsOf(plan, { scheduler: 'slurm', sbatchArgs: [] }))
  const sbatch = "echo ran >>runs; printf 'Welcome to node 12\\n2048\\n519605;cluster\\n90 hours left\\n'"
  const env = { PATH: `${programFolder({ sbatch })}:/usr/bin:/bin` }
  const script = 'bash launch.sh; bash launch.sh; readlink handle; cat cluster runs'
  expect(execFileSync('bash', ['--norc', '-c', script], { cwd, env, encoding: 'utf8' })).toBe('519605\ncluster\nran\n')
})
