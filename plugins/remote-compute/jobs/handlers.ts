import { posix } from 'node:path'
import { type Assessment, type Call, HostError, type Implementation } from '#sdk'
import type { Context } from '../context.ts'
import type { JobRow } from '../tables.ts'
import { findTarget } from '../targets.ts'
import { type Jobs, warnIfStale } from './jobs.ts'
import type { Job, jobMethods, Output } from './methods.ts'
import { collectOutputs, copyOutputs } from './outputs.ts'
import { hasEnded, isFailure } from './verdict.ts'

export function jobHandlers(context: Context, jobs: Jobs): Implementation<typeof jobMethods> {
  const { store } = jobs

  /** Refuses a child agent that lacks the matching file method, and otherwise tells the rules of each path. */
  async function assessAll(call: Call, paths: string[], access: 'read' | 'write'): Promise<Assessment> {
    if (paths.length === 0) return {}
    if (!call.frame.can(`${access}_file`)) {
      throw new HostError(
        'denied',
        `This child agent may not ${access} files. Its parent can give it "${access}_file".`,
      )
    }
    const batch = await context.needs.files.batch(call)
    const assessed = []
    for (const path of paths) assessed.push(await batch.assess(call, path, access))
    return {
      aliases: assessed.flatMap(({ aliases = [] }) => aliases),
      needsPerson: assessed.flatMap(({ needsPerson }) => needsPerson ?? []).join(' ') || undefined,
    }
  }

  async function outputsOf(call: Call, job: JobRow, check: boolean): Promise<Output[]> {
    if (job.status !== 'succeeded') {
      if (check) throw await jobs.failureOf(call, job)
      const { job_id, status, reason } = job
      call.notice('job_failed', `Job ${job_id} ended as ${status}, so its outputs may be incomplete. ${reason}`)
    }
    return collectOutputs(context, call, job)
  }

  function endedJob({ session }: Call, id: string): JobRow {
    const job = store.get(session, id)
    if (hasEnded(job)) return job
    throw new HostError('conflict', `Job ${id} was ${job.status} when last seen. Call jobs.wait first.`)
  }

  return {
    submit: {
      async guard({ target, command, inputs }, call) {
        findTarget(context, call.session, target)
        const { aliases = [], needsPerson } = await assessAll(call, Object.values(inputs), 'read')
        return { aliases: [command, ...aliases], needsPerson }
      },
      handle: async (submission, call) => toJob(await jobs.submit(call, submission)),
    },

    status: async ({ job_id }, call) => toJob(await jobs.status(call, job_id)),

    logs: ({ job_id, task, max_bytes }, call) => jobs.logs(call, store.get(call.session, job_id), max_bytes, task),

    async wait({ job_id, timeout, check }, call) {
      const job = await jobs.untilEnd(call, job_id, timeout)
      return { ...toJob(job), outputs: await outputsOf(call, job, check) }
    },

    download: {
      guard({ job_id, folder }, call) {
        const paths = endedJob(call, job_id).produced.map(({ name }) => posix.join(folder, name))
        return assessAll(call, paths, 'write')
      },
      handle: async ({ job_id, check, ...destination }, call) =>
        copyOutputs(context, call, await outputsOf(call, endedJob(call, job_id), check), destination),
    },

    cancel: async ({ job_id }, call) => toJob(await jobs.cancel(call, job_id)),

    async list({ target: alias, status, limit }, call) {
      const { session } = call
      await jobs.refreshAll(session, alias)
      const found = store.list(session, { target: alias, status, limit: limit + 1 })
      if (alias !== undefined && found.length === 0) findTarget(context, session, alias)
      if (found.length > limit) call.notice('truncated', `Only the newest ${limit} jobs are listed. Raise the limit.`)
      found.some((job) => warnIfStale(call, job))
      return found.slice(0, limit).map(toJob)
    },

    lastKnown: ({ limit }, { session }) => store.list(session, { limit }).map(toJob),
  }
}

/** Each method's schema picks the columns that a caller sees. */
function toJob(row: JobRow): JobRow & Job {
  const { tasks, ended_at } = row
  return { ...row, exit_code: ended_at === null ? null : ((tasks.find(isFailure) ?? tasks[0])?.exit_code ?? null) }
}
