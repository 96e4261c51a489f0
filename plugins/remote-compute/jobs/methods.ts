import { count, MiB } from '#lib/quantities'
import { defineMethod, z } from '#sdk'
import { Resources } from '../resources.ts'
import { shellText } from '../ssh/quote.ts'

export const Status = z.enum(['submitting', 'queued', 'running', 'succeeded', 'failed', 'cancelled', 'timeout', 'lost'])
export type Status = z.output<typeof Status>

const Task = z.object({
  task: z.int(),
  status: Status,
  exit_code: z.int().nullable(),
  reason: z.string().nullable(),
})
export type Task = z.output<typeof Task>

const Summary = z.object({
  job_id: z.string(),
  name: z.string().nullable(),
  target: z.string(),
  status: Status,
  reason: z.string().nullable().describe('Why it waits, or why it did not succeed.'),
  exit_code: z.int().nullable().describe('In an array, that of the first task that did not succeed.'),
  scheduler_id: z.string().nullable().describe("Slurm's job id, or the process id on a plain host."),
  remote_dir: z.string(),
  command: z.string(),
  poll_error: z.string().nullable().describe('Why the last poll failed. The status is then the last one known.'),
  submitted_at: z.int().describe('Epoch milliseconds.'),
  ended_at: z.int().nullable().describe('When the host learnt of its end.'),
})

const Job = Summary.extend({ resources: Resources, tasks: z.array(Task) })
export type Job = z.output<typeof Job>

const Output = z.object({
  filename: z.string(),
  artifact_id: z.string(),
  version_id: z.string(),
  size_bytes: z.int(),
  checksum: z.string(),
})
export type Output = z.output<typeof Output>

const Logs = z.object({ task: z.int(), stdout: z.string(), stderr: z.string(), truncated: z.boolean() })
export type Logs = z.output<typeof Logs>

const Copy = Output.extend({ path: z.string() })
export type Copy = z.output<typeof Copy>

const path = shellText(4096).min(1)
const insideJob = path.refine(
  (name) => !name.startsWith('/') && !name.split('/').includes('..'),
  "expected a relative path inside the job's folder",
)
const maxFiles = 1000
const job_id = z.string().max(100)
const jobOf = (input: { job_id: string }): string => input.job_id
const watches = { effect: 'network', default: 'allow', group: 'remote', target: jobOf } as const

export const jobMethods = {
  submit: defineMethod({
    name: 'jobs.submit',
    summary: 'Start a shell command on an SSH host or a Slurm cluster, and return at once.',
    description:
      'It runs under "bash -e -o pipefail" in a fresh folder, and outlives the connection and the host. Each task ' +
      'of an array has its number in $LABHOST_TASK_ID. Each output must match a file, or the job has failed. ' +
      'With no scheduler, only time, array and parallel count among the resources.',
    example:
      'host.jobs.submit("cluster", "python fit.py", inputs=["fit.py"], outputs=["fit.csv"], resources={"cpus": 8, "time": "2h"})',
    input: z.strictObject({
      target: z.string().max(200),
      command: shellText(100_000).regex(/\S/, 'expected a command'),
      inputs: z
        .union([z.array(path).max(maxFiles), z.record(insideJob, path)])
        .refine((inputs) => Object.keys(inputs).length <= maxFiles, `expected at most ${maxFiles} files`)
        .default([])
        .describe('Workspace files to copy there, or {name there: path here}.'),
      outputs: z
        .array(insideJob)
        .max(100)
        .default([])
        .describe('Files, folders or globs that the job must make. "{task}" stands for each task number.'),
      resources: Resources.default({}).describe('cpus, memory, gpus, time, partition, account, qos, array, parallel.'),
      name: z.string().max(200).optional(),
      key: z.string().min(1).max(200).optional().describe('A repeat with this key returns the first job.'),
    }),
    output: Job,
    policy: { effect: 'execute', default: 'ask', group: 'remote', guarded: true, target: ({ target }) => target },
    timeout: null,
  }),

  status: defineMethod({
    name: 'jobs.status',
    summary: 'The state of a remote job, and of each of its tasks.',
    description:
      'A poll that fails changes no status, and sets poll_error. "lost" is a job that is gone and left no exit ' +
      'status, as one that was killed can be on a Slurm with neither accounting nor a completion log.',
    example: 'host.jobs.status(job["job_id"])["status"]',
    input: z.strictObject({ job_id }),
    output: Job,
    policy: watches,
  }),

  logs: defineMethod({
    name: 'jobs.logs',
    summary: 'The end of what a remote job has printed.',
    example: 'print(host.jobs.logs(job["job_id"])["stderr"])',
    input: z.strictObject({
      job_id,
      task: z.int().optional().describe('Default: the first that failed, or else the first.'),
      max_bytes: count.max(4 * MiB).default(20_000),
    }),
    output: Logs,
    policy: { ...watches, untrusted: true },
  }),

  wait: defineMethod({
    name: 'jobs.wait',
    summary: 'Wait for a remote job to end, and save its outputs as artifacts.',
    description:
      'A job that did not succeed is an error. Giving up the wait never stops the job. jobs.download then copies the outputs into the workspace.',
    example: 'host.jobs.wait(job["job_id"])["outputs"]',
    input: z.strictObject({
      job_id,
      timeout: z.number().min(0).optional().describe('Seconds. Default: no limit.'),
      check: z.boolean().default(true).describe('If false, a job that did not succeed is returned, with what it made.'),
    }),
    output: Job.extend({ outputs: z.array(Output) }),
    policy: { ...watches, untrusted: true },
    timeout: null,
  }),

  download: defineMethod({
    name: 'jobs.download',
    summary: 'Copy the outputs of a remote job that has ended into the workspace, with their lineage.',
    example: 'host.jobs.download(job["job_id"], "results")',
    input: z.strictObject({
      job_id,
      folder: path.default('.').describe('Each output keeps its own path inside this one.'),
      overwrite: z.boolean().default(false).describe('Replace different files of the same names.'),
      check: z.boolean().default(true).describe('If false, it copies what a job that did not succeed has made.'),
    }),
    output: z.array(Copy),
    policy: { ...watches, guarded: true },
    timeout: null,
  }),

  cancel: defineMethod({
    name: 'jobs.cancel',
    summary: 'Stop a remote job. One that has already ended keeps its status.',
    example: 'host.jobs.cancel(job["job_id"])',
    input: z.strictObject({ job_id }),
    output: Job,
    policy: { ...watches, urgent: true },
    timeout: 300,
  }),

  list: defineMethod({
    name: 'jobs.list',
    summary: "The project's remote jobs, from every session, newest first.",
    example: 'host.jobs.list(status="running")',
    input: z.strictObject({
      target: z.string().max(200).optional(),
      status: Status.optional(),
      limit: z.int().positive().max(10_000).default(100),
    }),
    output: z.array(Summary),
    policy: { effect: 'network', default: 'allow', group: 'remote' },
  }),

  lastKnown: defineMethod({
    name: 'jobs.last_known',
    summary: "The project's remote jobs as they were last polled, newest first. It connects to nothing.",
    input: z.strictObject({ limit: z.int().positive().max(10_000).default(100) }),
    output: z.array(Summary.extend({ checked_at: z.int().describe('When it was last polled.') })),
    policy: { effect: 'read', default: 'allow', group: 'remote', taped: true },
    quiet: true,
    viewable: true,
  }),
}

export type Submission = z.output<typeof jobMethods.submit.input>
