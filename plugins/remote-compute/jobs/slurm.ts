// The Slurm commands that labhost runs, as shell text.

import type { TargetOptions } from '../options.ts'
import { type Resources, toMegabytes, toSeconds } from '../resources.ts'
import { quote } from '../ssh/quote.ts'
import type { JobRow } from '../tables.ts'

/** A login's own defaults for these tools are filters, which no argument lifts, and which would hide a job. */
const dropFilters = `unset "\${!SQUEUE_@}" "\${!SACCT_@}" "\${!SCANCEL_@}" SLURM_CLUSTERS`
const ownJobs = '--user="$(id -un)"'

/** Without --all, squeue leaves out hidden partitions, and those that are closed to the user's group. */
const squeue = `squeue --all ${ownJobs} --noheader`

/**
 * Keeps the lines that start with one of these jobs' folders, from the job's id on. The folder is what identifies a job:
 * Slurm reuses its numbers, squeue fails on one that it has forgotten, and a site or the job itself may change its name.
 */
function linesAbout(jobIds: string[]): string {
  return `grep -a -o -E '(${jobIds.join('|')})[|].*'`
}

/** The defaults in SBATCH_* hold, but for those that would block the launch, add tasks or move Slurm's messages. */
export function submitCommand(id: string, resources: Resources, { sbatchArgs, setup }: TargetOptions): string {
  const { cpus, memory, gpus, time, partition, account, qos, array, parallel } = resources
  const ranges = typeof array === 'number' ? `0-${array - 1}` : array?.replaceAll(' ', '')
  const options = {
    'cpus-per-task': cpus,
    mem: memory && `${toMegabytes(memory)}M`,
    gres: gpus && `gpu:${gpus}`,
    time: time && Math.ceil(Number(toSeconds(time)) / 60),
    partition,
    account,
    qos,
    array: ranges && (parallel ? `${ranges}%${parallel}` : ranges),
    'job-name': id,
    output: ranges ? 'logs/%a.slurm' : 'logs/0.slurm',
  }
  const given = Object.entries(options).flatMap(([name, value]) => (value ? `--${name}=${value}` : []))
  // Under a site's SBATCH_EXPORT=NONE, the job would run without what the setup loaded.
  const args = ['--no-requeue', ...(setup ? ['--export=ALL'] : []), ...sbatchArgs, ...given, '--parsable']
  return `unset SBATCH_WAIT SBATCH_ARRAY_INX SBATCH_ERROR\nsbatch ${args.map(quote).join(' ')} job.sh`
}

/** Prints what the queue and the records say of jobs that share a cluster. It needs the poll's `label`. */
export function askSlurm(jobs: Pick<JobRow, 'job_id' | 'scheduler_id' | 'cluster'>[]): string {
  const cluster = jobs[0]?.cluster ? `--clusters=${quote(jobs[0].cluster)}` : ''
  const jobIds = jobs.map(({ job_id }) => job_id)
  const ids = jobs.flatMap(({ scheduler_id }) => scheduler_id ?? []).join(',')
  const queue = `(${dropFilters}
queue=$(${squeue} ${cluster} --array --states=all --format='%Z|%i|%T|%r' 2>&1) ||
  for id in ${jobIds.join(' ')}; do echo "\${queue:-squeue failed}" | tail -n 3 | label "unanswered|$id"; done
echo "$queue" | ${linesAbout(jobIds)} | label queue`
  if (!ids) return `${queue})`
  return `${queue}
if records=$(sacct ${cluster} --jobs=${ids} --noheader --parsable2 --format=JobID,State,WorkDir 2>&1); then
  echo "$records" | label record
else
  case $records in *'storage is disabled'* | *'not found'*) echo 'accounting|off' ;; *) echo 'accounting|down' ;; esac
  sacct --completion --starttime=now-30days --noheader --parsable2 --format=JobName,JobID,State 2>/dev/null | grep '^job_' | label completion
fi)`
}

/** Needs `$cluster`. Prints these fields of a job, if the queue still has it. The first is its number. */
export function describeJob(id: string, format: string): string {
  const cluster = `\${cluster:+"--clusters=$cluster"}`
  return `${dropFilters}
queue=$(${squeue} ${cluster} --states=all --format='%Z|%i|${format}') || exit 1
echo "$queue" | ${linesAbout([id])} | cut -d'|' -f2-`
}

/** Needs `$handle` and `$cluster`. The job's number is used only while the queue shows that it is still this job's. */
export function cancelOnSlurm(id: string): string {
  const cluster = `\${cluster:+"--clusters=$cluster"}`
  return `${dropFilters}
if [ "$handle" -gt 0 ] 2>/dev/null && ${squeue} ${cluster} --format='%Z|%i' | ${linesAbout([id])} >/dev/null; then
  scancel ${cluster} "$handle"
else
  scancel ${cluster} ${ownJobs} --name=${id}
fi`
}
