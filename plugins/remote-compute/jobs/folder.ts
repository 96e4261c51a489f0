// A job's folder is the truth about it, so any host process can pick the job up:
//
//   work/        its inputs and outputs
//   command.sh   the caller's command;  task.sh runs it once, and records how it ended
//   launch.sh    starts the job, and is safe to run any number of times
//   claim/       made by the one launch that goes ahead
//   handle       a link to Slurm's job id, the process id, or "refused". Making a link is atomic, even on NFS.
//   cancel       there once a cancel was asked for
//   started/N, exit/N, logs/N.out, logs/N.err   for each task N

import type { TargetOptions } from '../options.ts'
import { type Resources, tasksOf, toSeconds } from '../resources.ts'
import { quote } from '../ssh/quote.ts'
import type { JobRow } from '../tables.ts'
import { stopProcesses } from './processes.ts'
import { cancelOnSlurm, submitCommand } from './slurm.ts'

export const refused = 'refused'

interface Plan {
  id: string
  command: string
  resources: Resources
}

/** The scripts of a new job's folder, by name. */
export function scriptsOf({ id, command, resources }: Plan, target: TargetOptions): Record<string, string> {
  const isSlurm = target.scheduler === 'slurm'
  return {
    'command.sh': `${command.replaceAll('\r\n', '\n')}\n`,
    'task.sh': taskScript(isSlurm || !resources.time ? null : toSeconds(resources.time)),
    'job.sh': isSlurm ? slurmJob : plainJob(resources),
    'launch.sh': launchScript(id, isSlurm ? slurmLaunch(submitCommand(id, resources, target)) : plainLaunch),
  }
}

function taskScript(seconds: number | null): string {
  return `[ ! -e cancel ] || exit 1
rm -f "exit/$1"
echo "\${SLURM_JOB_ID-}" >"started/$1"
(cd work && LABHOST_TASK_ID=$1 exec ${seconds ? `timeout -k 10 ${seconds} ` : ''}bash -e -o pipefail ../command.sh) </dev/null >"logs/$1.out" 2>"logs/$1.err"
code=$?
ending=$code
${seconds ? `case $code in 124 | 137) [ $SECONDS -lt ${seconds} ] || ending=timeout ;; esac` : ''}
# A command may answer a cancel by exiting with 0.
[ -e cancel ] || { echo $ending >"exit/.$1" && mv "exit/.$1" "exit/$1"; }
# xargs would start no further task after a 255.
exit $((code == 255 ? 254 : code))
`
}

/** The job runs only if the handle is its own, so one that was given up for refused never does. */
function takeHandle(id: string): string {
  return `ln -s "${id}" handle 2>/dev/null\n[ "$(readlink handle)" = "${id}" ] || exit 1`
}

const slurmJob = `#!/bin/bash
${takeHandle(`\${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}`)}
exec bash task.sh "\${SLURM_ARRAY_TASK_ID:-0}"
`

function plainJob(resources: Resources): string {
  return `${takeHandle('$$')}
echo ${tasksOf(resources).join(' ')} | xargs -n 1 -P ${resources.parallel ?? 1} bash task.sh
exit
`
}

function launchScript(id: string, launch: string): string {
  return `trap '' HUP PIPE
if mkdir claim 2>/dev/null; then
  [ -L handle ] || (
trap - PIPE
export LABHOST_JOB_ID=${id}
${launch}
  ) </dev/null >launch.log 2>&1
elif [ ! -L handle ] && [ -n "$(find claim -mmin +10)" ]; then
  echo 'The launch was interrupted.' >>launch.log
  ln -s ${refused} handle
fi
`
}

const plainLaunch = `setsid bash "$PWD/job.sh" >logs/job.err 2>&1 &
for _ in {1..200}; do [ -L handle ] && exit; sleep 0.05; done
cat logs/job.err
ln -s ${refused} handle`

function slurmLaunch(sbatch: string): string {
  // A site's wrapper may print a banner, with numbers in it, around the answer.
  return `${sbatch} >sbatch.out
code=$?
cat sbatch.out
answer=$(tr -d '\\r' <sbatch.out | grep -E '^[0-9]+(;[[:alnum:]_.-]+)?$' | tail -n 1)
[ $code = 0 ] && [ -n "$answer" ] || answer=${refused}
case $answer in *';'*) echo "\${answer#*;}" >cluster ;; esac
ln -s "\${answer%;*}" handle 2>/dev/null`
}

export type JobLocation = Pick<JobRow, 'job_id' | 'scheduler' | 'remote_dir' | 'scheduler_id' | 'cluster'>

/** Sets `$handle` and `$cluster`. A job can outlive its folder, and then the host's own record serves. */
export function locate({ remote_dir, scheduler_id, cluster }: JobLocation): string {
  return `handle=$(readlink ${quote(remote_dir)}/handle) || handle=${quote(scheduler_id ?? '')}
cluster=$(cat ${quote(remote_dir)}/cluster 2>/dev/null) || cluster=${quote(cluster ?? '')}`
}

export function cancelScript(job: JobLocation): string {
  const folder = quote(job.remote_dir)
  const stop = job.scheduler === 'slurm' ? cancelOnSlurm : stopProcesses
  // If it cannot be stopped, the job runs on, and must be able to record its end.
  return `[ ! -d ${folder} ] || touch ${folder}/cancel || exit 1
ln -s ${refused} ${folder}/handle 2>/dev/null
${locate(job)}
(
${stop(job.job_id)}
) || { rm -f ${folder}/cancel; exit 1; }`
}
