import { getOrSet } from '#lib/maps'
import { clip } from '#lib/wording'
import { HostError, messageOf } from '#sdk'
import type { JobRow } from '../tables.ts'
import type { Target } from '../targets.ts'
import { type Evidence, pollScript, readPoll } from './evidence.ts'
import { refused } from './folder.ts'
import type { JobStore } from './store.ts'
import { listOutputs } from './transfer.ts'
import { hasEnded, judge, lostTasks } from './verdict.ts'

const longestPauseSeconds = 120

/** How long a waiting call leaves between polls: a tenth of the time so far, since sites ask for few calls to Slurm. */
export function pauseSeconds({ pollSeconds }: Pick<Target, 'pollSeconds'>, elapsedMs: number): number {
  return Math.max(pollSeconds, Math.min(elapsedMs / 1000 / 10, longestPauseSeconds))
}

/** Brings all of a target's unfinished jobs up to date over one connection, however many callers wait on them. */
export class Poller {
  readonly #store: JobStore
  readonly #closing = new AbortController()
  readonly #running = new Map<string, Promise<void>>()

  constructor(store: JobStore) {
    this.#store = store
  }

  /** Polls unless some process has done so in the last `seconds`. A failure is noted on the jobs, and changes no status. */
  async refresh(target: Target, job: JobRow, seconds = target.pollSeconds): Promise<void> {
    if (!hasEnded(job) && Date.now() - job.checked_at >= seconds * 1000) await this.#share(target)
  }

  /** `lost` only says that nothing was found, so it gives way to anything that is. Throws if it cannot look. */
  async lookAgain(target: Target, job: JobRow): Promise<void> {
    const evidence = (await this.#gather(target, [job]))(job)
    if (evidence.queueError) {
      throw new HostError('unavailable', `Job ${job.job_id} is lost, and may still run. ${evidence.queueError}`)
    }
    if (lostTasks(judge(job, evidence)) >= lostTasks(job)) return
    this.#store.reopen(job)
    await this.#apply(target, { ...job, unsettled_at: null }, evidence)
  }

  /** A poll that begins after this moment. */
  async pollNow(target: Target): Promise<void> {
    await this.#running.get(target.alias)
    await this.#share(target)
  }

  async close(): Promise<void> {
    this.#closing.abort()
    await Promise.all(this.#running.values())
  }

  #share(target: Target): Promise<void> {
    return getOrSet(this.#running, target.alias, () =>
      this.#poll(target).finally(() => this.#running.delete(target.alias)),
    )
  }

  async #poll(target: Target): Promise<void> {
    const jobs = this.#store.unfinishedOn(target.alias)
    const { signal } = this.#closing
    if (jobs.length === 0) return
    const noteFailure = (job: JobRow, error: unknown): void => {
      if (!signal.aborted) this.#store.notePoll(job, { poll_error: messageOf(error) })
    }
    try {
      const evidenceOn = await this.#gather(target, jobs)
      for (const job of jobs) await this.#apply(target, job, evidenceOn(job)).catch((error) => noteFailure(job, error))
    } catch (error) {
      for (const job of jobs) noteFailure(job, error)
    }
  }

  async #gather(target: Target, jobs: JobRow[]): Promise<(job: JobRow) => Evidence> {
    const { signal } = this.#closing
    return readPoll(await target.ssh.text({ purpose: 'poll the jobs', script: pollScript(jobs), signal }))
  }

  async #apply(target: Target, job: JobRow, evidence: Evidence): Promise<void> {
    const { handle, cluster, queueError } = evidence
    const seen = { scheduler_id: handle === refused ? null : handle, cluster: cluster ?? job.cluster, poll_error: null }
    if (queueError && handle !== refused) {
      return this.#store.notePoll(job, { ...seen, poll_error: queueError })
    }
    // The poll that launched it could not know which cluster to ask.
    if (seen.cluster !== job.cluster) return this.#store.notePoll(job, seen)
    let { isSettled, ...verdict } = judge(job, evidence)
    if (!hasEnded(verdict)) {
      return this.#store.notePoll(job, { ...seen, ...verdict, unsettled_at: null })
    }

    const { files, unmatched } = await listOutputs(target.ssh, job, this.#closing.signal)
    if (verdict.status === 'succeeded' && unmatched.length > 0) {
      const reason = `It exited with status 0, but made no ${clip(unmatched.map((name) => `"${name}"`).join(', '), 500)}.`
      verdict = { ...verdict, status: 'failed', reason }
      // A login node may see a compute node's files only after a while.
      isSettled = job.scheduler === 'none'
    }
    const now = Date.now()
    const unsettled_at = job.unsettled_at ?? now
    const isFinal = isSettled || now - unsettled_at >= target.settleSeconds * 1000
    const changes = isFinal ? { ...verdict, produced: files, ended_at: now } : { unsettled_at }
    this.#store.notePoll(job, { ...seen, ...changes })
  }
}
