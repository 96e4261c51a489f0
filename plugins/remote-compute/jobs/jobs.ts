import { hash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { newId } from '#lib/ids'
import { maskSecrets } from '#lib/masking'
import { type Call, HostError, messageOf, type Session } from '#sdk'
import type { Context } from '../context.ts'
import { type Resources, tasksOf } from '../resources.ts'
import { tail } from '../ssh/ssh.ts'
import type { JobRow } from '../tables.ts'
import { findTarget, type Target, targetsOf } from '../targets.ts'
import { cancelScript, scriptsOf } from './folder.ts'
import { resolveInputs, versionOf } from './inputs.ts'
import type { Logs, Submission } from './methods.ts'
import { Poller, pauseSeconds } from './poller.ts'
import { JobStore } from './store.ts'
import { createFolder, readLogs } from './transfer.ts'
import { hasEnded, isFailure, lostTasks } from './verdict.ts'

const cancelSeconds = 60
const failureLogBytes = 8000
const needScheduler = ['cpus', 'memory', 'gpus', 'partition', 'account', 'qos'] as const

/** Durable jobs. Each is stored before it is launched, and any poll completes a launch that was cut short. */
export class Jobs {
  readonly store: JobStore
  readonly #context: Context
  readonly #poller: Poller

  constructor(context: Context) {
    this.store = new JobStore(context.db)
    this.#context = context
    this.#poller = new Poller(this.store)
    context.onDispose(() => this.#poller.close())
  }

  async submit(call: Call, submission: Submission): Promise<JobRow> {
    const { session, signal } = call
    const { command, outputs: patterns, name } = submission
    const target = findTarget(this.#context, session, submission.target)
    const resources = { ...target.resources, ...submission.resources }
    warnOfUnenforced(call, target, submission.resources)

    const uploads = await resolveInputs(this.#context, call, submission.inputs)
    const inputs = uploads.map(({ name, path, checksum }) => ({ name, path, checksum }))
    const request = [target.alias, command, inputs, patterns, submission.resources]
    const fingerprint = hash('sha256', JSON.stringify(request))
    const key = submission.key === undefined ? null : hash('sha256', submission.key)
    const repeated = (): JobRow | undefined => sameJob(key ? this.store.withKey(session, key) : undefined, fingerprint)
    const earlier = repeated()
    if (earlier) return this.status(call, earlier.job_id)

    for (const input of inputs) await versionOf(this.#context, call, input)
    const id = newId('job')
    const scripts = scriptsOf({ id, command, resources }, target)
    const remote_dir = await createFolder(target, { id, scripts, inputs: uploads }, signal)
    signal.throwIfAborted()
    this.store.add({
      ...{ job_id: id, project: session.project, session_id: session.id, key, fingerprint },
      ...{ target: target.alias, scheduler: target.scheduler, remote_dir, resources, inputs, patterns },
      ...this.#context.secrets.mask(session, { name, command: maskSecrets(command) }),
      status: 'submitting',
      tasks: [],
      produced: [],
      submitted_at: Date.now(),
      checked_at: 0,
    })
    // Another call may have taken the key meanwhile. This folder is then never launched.
    const { job_id } = repeated() ?? { job_id: id }
    call.attest({ job_id, remote_dir })

    await this.#poller.pollNow(target)
    const job = this.store.get(session, job_id)
    if (isFailure(job) && !job.scheduler_id) {
      this.store.freeKey(job)
      throw new HostError('failed', `"${target.alias}" refused the job. ${job.reason}`)
    }
    warnIfStale(call, job)
    return job
  }

  async status(call: Call, id: string): Promise<JobRow> {
    const job = await this.#refresh(call, id)
    warnIfStale(call, job)
    return job
  }

  /** Polls each of the project's targets, or just one, if it has an unfinished job there. */
  async refreshAll(session: Session, alias?: string): Promise<void> {
    const targets = targetsOf(this.#context, session).filter((target) => (alias ?? target.alias) === target.alias)
    const polls = targets.flatMap((target) => {
      const unfinished = this.store.unfinishedOn(target.alias).filter(({ project }) => project === session.project)
      return unfinished.map((job) => this.#poller.refresh(target, job))
    })
    await Promise.all(polls)
  }

  /** Waits through dropped connections, which it reports once. It throws if `seconds` pass first. */
  async untilEnd(call: Call, id: string, seconds = Number.POSITIVE_INFINITY): Promise<JobRow> {
    const job = await this.#watch(call, await this.#refresh(call, id), seconds)
    if (hasEnded(job)) return job
    throw stillGoing(job, seconds, 'Wait for it again.')
  }

  /** Returns only once the job is seen to have ended. */
  async cancel(call: Call, id: string): Promise<JobRow> {
    const known = this.store.get(call.session, id)
    if (hasEnded(known) && lostTasks(known) > 0) await this.#poller.lookAgain(this.#targetOf(call, known), known)
    const job = this.store.get(call.session, id)
    if (hasEnded(job)) return job

    const target = this.#targetOf(call, job)
    await target.ssh.text({ purpose: `cancel job ${id}`, script: cancelScript(job), signal: call.signal })
    await this.#poller.pollNow(target)
    const after = await this.#watch(call, this.store.get(call.session, id), cancelSeconds, Date.now())
    if (hasEnded(after)) return after
    throw stillGoing(after, cancelSeconds, 'It was told to stop, and may not have. Cancel it again.')
  }

  async logs(call: Call, job: JobRow, maxBytes: number, chosen?: number): Promise<Logs> {
    const tasks = tasksOf(job.resources)
    const task = chosen ?? job.tasks.find(isFailure)?.task ?? tasks[0] ?? 0
    if (!tasks.includes(task)) throw new HostError('not_found', `Job ${job.job_id} has no task ${task}.`)
    const logs = await readLogs(this.#targetOf(call, job).ssh, job, task, maxBytes, call.signal)
    return this.#context.secrets.mask(call.session, logs)
  }

  /** The error that tells of a job which did not succeed. */
  async failureOf(call: Call, job: JobRow): Promise<HostError> {
    const log = await this.logs(call, job, failureLogBytes).then(describeLogs, (error) => `No log: ${messageOf(error)}`)
    const ending = { timeout: 'timed out', cancelled: 'was cancelled', lost: 'was lost' }[job.status as string]
    return new HostError(
      job.status === 'timeout' ? 'timeout' : 'failed',
      `Job ${job.job_id} on "${job.target}" ${ending ?? 'failed'}. ${job.reason}\n${log}`,
    )
  }

  #targetOf({ session }: Call, job: JobRow): Target {
    return findTarget(this.#context, session, job.target)
  }

  async #refresh(call: Call, id: string): Promise<JobRow> {
    const job = this.store.get(call.session, id)
    if (!hasEnded(job)) await this.#poller.refresh(this.#targetOf(call, job), job)
    else if (lostTasks(job) > 0) {
      try {
        await this.#poller.lookAgain(this.#targetOf(call, job), job)
      } catch (error) {
        call.notice('poll_failed', `Job ${id} could not be looked for again. ${messageOf(error)}`)
      }
    }
    return this.store.get(call.session, id)
  }

  /** The job once it has ended or `seconds` have passed. Polls grow rarer with the time `since`. */
  async #watch(call: Call, first: JobRow, seconds: number, since = first.submitted_at): Promise<JobRow> {
    const deadline = Date.now() + seconds * 1000
    const stored = (): JobRow => this.store.get(call.session, first.job_id)
    let job = first
    for (let hasWarned = false; !hasEnded(job); job = stored()) {
      hasWarned = hasWarned || warnIfStale(call, job)
      if (Date.now() >= deadline) break
      const target = this.#targetOf(call, job)
      // It wakes more often than it polls, to hear what other calls have found.
      await sleep(Math.min(1000, target.pollSeconds * 1000, deadline - Date.now()), undefined, { signal: call.signal })
      const elapsed = Date.now() - Math.max(since, job.unsettled_at ?? 0)
      const pause = Date.now() < deadline ? pauseSeconds(target, elapsed) : target.pollSeconds
      await this.#poller.refresh(target, stored(), pause)
    }
    return job
  }
}

function stillGoing({ job_id, status, reason, poll_error }: JobRow, seconds: number, advice: string): HostError {
  const why = reason ? ` (${reason})` : ''
  const trouble = poll_error ? ` The last poll failed: ${poll_error}` : ''
  return new HostError('timeout', `Job ${job_id} is still ${status} after ${seconds} s${why}. ${advice}${trouble}`)
}

export function describeLogs({ stdout, stderr }: Logs): string {
  const ends = Object.entries({ stdout, stderr }).filter(([, text]) => text.trim())
  return ends.map(([name, text]) => `The end of its ${name}:\n${tail(text)}`).join('\n') || 'It printed nothing.'
}

function sameJob(job: JobRow | undefined, fingerprint: string): JobRow | undefined {
  if (!job || job.fingerprint === fingerprint) return job
  throw new HostError(
    'conflict',
    `That key belongs to job ${job.job_id}, whose target, command, inputs, outputs or resources differ. Use a new key.`,
  )
}

function warnOfUnenforced({ notice }: Call, { alias, scheduler }: Target, resources: Resources): void {
  const ignored = scheduler === 'none' ? needScheduler.filter((name) => resources[name] !== undefined) : []
  if (ignored.length > 0) notice('resources', `"${alias}" has no scheduler, so it ignores: ${ignored.join(', ')}.`)
}

export function warnIfStale({ notice }: Call, { job_id, status, poll_error }: JobRow): boolean {
  if (poll_error)
    notice('poll_failed', `Job ${job_id} was ${status} when last seen, and is not given up. ${poll_error}`)
  return poll_error !== null
}
