import { tasksOf } from '../resources.ts'
import type { JobRow } from '../tables.ts'
import type { Evidence, SlurmRecord } from './evidence.ts'
import { refused } from './folder.ts'
import type { Status, Task } from './methods.ts'

interface Verdict {
  status: Status
  reason: string | null
  tasks: Task[]
  /** False while the job seems to have ended, but word of how may still be on its way. */
  isSettled: boolean
}

type Finding = Pick<Task, 'status'> & { reason?: string; isSettled?: boolean }

const slurmStates: Record<string, Status> = {
  COMPLETED: 'succeeded',
  CANCELLED: 'cancelled',
  TIMEOUT: 'timeout',
  DEADLINE: 'timeout',
  FAILED: 'failed',
  OUT_OF_MEMORY: 'failed',
  NODE_FAIL: 'failed',
  BOOT_FAIL: 'failed',
  PREEMPTED: 'failed',
  PENDING: 'queued',
  REQUEUED: 'queued',
}

/** A state that is unknown here counts as running, so it can never pass for a result. */
function statusOf(state: string): Status {
  return slurmStates[/^\w*/.exec(state)?.[0] ?? ''] ?? 'running'
}

export function hasEnded({ status }: { status: Status }): boolean {
  return status !== 'submitting' && status !== 'queued' && status !== 'running'
}

export function isFailure(each: { status: Status }): boolean {
  return hasEnded(each) && each.status !== 'succeeded'
}

export function lostTasks({ tasks }: { tasks: Task[] }): number {
  return tasks.filter(({ status }) => status === 'lost').length
}

/** What the evidence shows. A job succeeds only if every source that knows of it agrees. */
export function judge(job: Pick<JobRow, 'scheduler' | 'resources' | 'tasks'>, evidence: Evidence): Verdict {
  const find = job.scheduler === 'slurm' ? slurmFinder(evidence) : (task: number) => onPlainHost(task, evidence)
  // Slurm forgets a task minutes after its end, while the rest of its array may run for days.
  const known = new Map(job.tasks.filter(isFailure).map((task) => [task.task, task]))
  let isSettled = true
  const tasks = tasksOf(job.resources).map((task): Task => {
    const earlier = known.get(task)
    if (earlier && earlier.status !== 'lost') return earlier
    const finding = beforeLaunch(evidence) ?? find(task)
    const code = Number(evidence.exits.get(task))
    isSettled &&= finding.isSettled ?? true
    return { task, status: finding.status, exit_code: Number.isNaN(code) ? null : code, reason: finding.reason ?? null }
  })

  const failures = tasks.filter(isFailure)
  const waiting = tasks.find((task) => !hasEnded(task))
  if (waiting) {
    const hasBegun = tasks.some(({ status }) => status !== waiting.status)
    const { status, reason } = hasBegun ? { status: 'running' as const, reason: null } : waiting
    return { status, reason, tasks, isSettled: true }
  }
  const telling = failures.find(({ status }) => status === 'cancelled') ?? failures[0]
  if (!telling) return { status: 'succeeded', reason: null, tasks, isSettled }
  const share =
    tasks.length > 1 ? `${failures.length} of ${tasks.length} tasks did not succeed. Task ${telling.task}: ` : ''
  return { status: telling.status, reason: share + telling.reason, tasks, isSettled }
}

function beforeLaunch({ handle, hasFolder, cancelAsked, launchLog }: Evidence): Finding | undefined {
  if (handle === refused) {
    return cancelAsked ? cancelled : { status: 'failed', reason: `It could not be started: ${launchLog}` }
  }
  if (!handle) return hasFolder ? { status: 'submitting' } : folderGone
  return undefined
}

const cancelled: Finding = { status: 'cancelled', reason: 'It was cancelled.' }
const folderGone: Finding = { status: 'lost', reason: 'Its folder is gone.', isSettled: false }

function byExit(exit: string | undefined): Finding | undefined {
  if (exit === undefined) return undefined
  if (exit === 'timeout') return { status: 'timeout', reason: 'It ran past its time limit.' }
  return exit === '0' ? { status: 'succeeded' } : { status: 'failed', reason: `It exited with status ${exit}.` }
}

function onPlainHost(task: number, { exits, isAlive, started, cancelAsked, hasFolder }: Evidence): Finding {
  const ended = byExit(exits.get(task))
  if (ended) return ended
  if (isAlive) return { status: started.has(task) || started.size === 0 ? 'running' : 'queued' }
  if (!hasFolder) return folderGone
  if (cancelAsked) return cancelled
  return { status: 'lost', reason: 'Its process is gone, and left no exit status. The machine may have restarted.' }
}

function slurmFinder({
  queue,
  accounting,
  completions,
  started,
  exits,
  cancelAsked,
}: Evidence): (task: number) => Finding {
  const queuedAs = recordsByTask(queue)
  const recordedAs = recordsByTask(Array.isArray(accounting) ? accounting : [])

  return (task) => {
    const [queued] = queuedAs(task)
    if (queued && !hasEnded({ status: statusOf(queued.state) })) {
      const status = statusOf(queued.state)
      return { status, reason: status === 'queued' && queued.reason !== 'None' ? queued.reason : undefined }
    }

    const records = recordedAs(task)
    const final = records.filter(({ state }) => hasEnded({ status: statusOf(state) }))
    const state = queued?.state ?? final.find(({ step }) => !step)?.state ?? completions.get(started.get(task) ?? '')
    const exit = byExit(exits.get(task))
    const unfinished = records.find((record) => !record.step && !final.includes(record))
    if (unfinished && !state && !exit) {
      const reason = `Slurm's accounting reports ${unfinished.state}, though squeue does not list it.`
      return { status: statusOf(unfinished.state), reason }
    }
    // A task that sees the cancel before Slurm does ends by itself, and records no exit.
    if (cancelAsked && !exit && [undefined, 'COMPLETED', 'FAILED'].includes(state)) return cancelled
    if (state && state !== 'COMPLETED') {
      return state === 'FAILED' && exit?.status === 'failed'
        ? exit
        : { status: statusOf(state), reason: `Slurm reports ${state}.` }
    }
    const badStep = final.find(({ step, state }) => step && state !== 'COMPLETED')
    if (badStep) return { status: 'failed', reason: `Slurm reports ${badStep.state} for its step ${badStep.step}.` }
    if (exit?.status === 'failed') return exit

    // Accounting lags behind the queue, and only it knows how the steps ended.
    const isSettled = accounting === 'off' || (records.length > 0 && final.length === records.length)
    if (exit || state) return { status: 'succeeded', isSettled: isSettled && exit !== undefined }
    return { status: 'lost', reason: 'Slurm no longer knows it, and it left no exit status.', isSettled: false }
  }
}

function recordsByTask(records: SlurmRecord[]): (task: number) => SlurmRecord[] {
  const byTask = new Map<number | null, SlurmRecord[]>()
  for (const record of records) {
    const known = byTask.get(record.task)
    if (known) known.push(record)
    else byTask.set(record.task, [record])
  }
  return (task) => byTask.get(task) ?? byTask.get(null) ?? []
}
