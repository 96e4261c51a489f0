import { quote } from '../ssh/quote.ts'
import { type JobLocation, locate } from './folder.ts'
import { isAlive } from './processes.ts'
import { askSlurm } from './slurm.ts'

/** One line from the queue or from Slurm's records. */
export interface SlurmRecord {
  /** Null for a line about all the tasks that never started. */
  task: number | null
  step: string | null
  /** As Slurm spells it, such as `CANCELLED by 123`. */
  state: string
  reason?: string
}

/** All that one poll found out about a job. */
export interface Evidence {
  hasFolder: boolean
  handle: string | null
  cluster: string | null
  /** What a refused launch said. */
  launchLog: string
  cancelAsked: boolean
  /** On a plain host. */
  isAlive: boolean
  /** The tasks that began, each with the id of its own Slurm job. */
  started: Map<number, string>
  /** An exit code, or `timeout`. */
  exits: Map<number, string>
  queue: SlurmRecord[]
  /** What squeue said if it failed. Its silence about a job then means nothing. */
  queueError: string
  /** `off` on a cluster that keeps none, and `down` if it did not answer. */
  accounting: SlurmRecord[] | 'off' | 'down'
  /** From the completion log, which some clusters keep in place of accounting: the state by Slurm job. */
  completions: Map<string, string>
}

/**
 * Prints `KIND|JOB|…` lines about all these jobs. It asks whether they live before it reads how they ended,
 * so that one which ends in between is not taken for lost.
 */
export function pollScript(jobs: readonly JobLocation[]): string {
  const inFolder = (job: JobLocation, script: string): string =>
    `(cd ${quote(job.remote_dir)} && ${script}) 2>/dev/null`
  const slurmJobs = jobs.filter(({ scheduler }) => scheduler === 'slurm')
  const clusters = [...new Set(slurmJobs.map(({ cluster }) => cluster))]
  return [
    folderFunctions,
    ...jobs.flatMap((job) => [
      job.scheduler_id ? [] : inFolder(job, 'bash launch.sh'),
      inFolder(job, `identify ${job.job_id}`),
      job.scheduler === 'none' ? `${locate(job)}\n${isAlive(job.job_id)} && echo 'alive|${job.job_id}'` : [],
    ]),
    ...clusters.map((cluster) => askSlurm(slurmJobs.filter((job) => job.cluster === cluster))),
    ...jobs.map((job) => inFolder(job, `endings ${job.job_id}`)),
    'true',
  ]
    .flat()
    .join('\n')
}

const folderFunctions = `identify() {
  echo "folder|$1|$(readlink handle)|$(cat cluster)"
  [ "$(readlink handle)" != refused ] || tail -c 800 launch.log | awk -v id="$1" '{ print "launch|" id "|" $0 }'
}
endings() {
  [ ! -e cancel ] || echo "cancel|$1"
  grep -r '' started exit | sed "s,^\\([a-z]*\\)/\\([0-9]*\\):,\\1|$1|\\2|,"
}
label() { sed "s/^/$1|/"; }`

/** Reads what `pollScript` printed. */
export function readPoll(text: string): (job: JobLocation) => Evidence {
  const lines = new Map<string, string[][]>()
  for (const [kind, subject = '', ...fields] of text.split('\n').map((line) => line.split('|'))) {
    // Accounting names a job by its number, with a task and a step after it.
    const [key, row] = kind === 'record' ? [/^\d*/.exec(subject)?.[0], [subject, ...fields]] : [subject, fields]
    const rows = lines.get(`${kind}|${key}`) ?? []
    rows.push(row)
    lines.set(`${kind}|${key}`, rows)
  }

  return ({ job_id, scheduler_id }) => {
    const rows = (kind: string, subject: string | null = job_id): string[][] => lines.get(`${kind}|${subject}`) ?? []
    const textOf = (kind: string): string =>
      rows(kind)
        .map((fields) => fields.join('|'))
        .join('\n')
    const byTask = (kind: string): Map<number, string> =>
      new Map(rows(kind).map(([task, value = '']) => [Number(task), value]))
    const [handle, cluster] = rows('folder')[0] ?? []
    const noAccounting = (['down', 'off'] as const).find((state) => lines.has(`accounting|${state}`))
    const records = rows('record', scheduler_id)
    // Slurm reuses its numbers. A job's record ends in its folder, and a step's has none.
    const isAnothers = records.some(([, , ...folder]) => folder.at(-1) && !folder.at(-1)?.endsWith(job_id))
    return {
      hasFolder: lines.has(`folder|${job_id}`),
      handle: handle || scheduler_id,
      cluster: cluster || null,
      launchLog: textOf('launch'),
      cancelAsked: lines.has(`cancel|${job_id}`),
      isAlive: lines.has(`alive|${job_id}`),
      started: byTask('started'),
      exits: byTask('exit'),
      queue: rows('queue').map(toRecord),
      queueError: textOf('unanswered'),
      accounting: noAccounting ?? (isAnothers ? [] : records.map(toRecord)),
      completions: new Map(rows('completion').map(([id = '', state = '']) => [id, state])),
    }
  }
}

/** The id is `12`, `12_3`, `12_3.batch`, or `12_[4-19%2]`. */
function toRecord([id = '', state = '', reason]: string[]): SlurmRecord {
  const [, task = '0', step = null] = /^\d+(?:_([^.]+))?(?:\.(.+))?$/.exec(id) ?? []
  return { task: /^\d+$/.test(task) ? Number(task) : null, step, state, reason }
}
