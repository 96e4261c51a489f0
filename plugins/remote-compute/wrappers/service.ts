import { HostError, messageOf } from '#sdk'
import type { Context } from '../context.ts'
import type { RemoteWrappers } from '../contract.ts'
import { describeLogs, type Jobs } from '../jobs/jobs.ts'
import { quote, quotePath } from '../ssh/quote.ts'
import { findWrapper } from './registry.ts'

const maxOutputBytes = 16 * 2 ** 20

export function wrapperService(context: Context, jobs: Jobs): RemoteWrappers {
  const { artifacts, capabilities } = context.needs
  return {
    targetOf: (session, choice) => findWrapper(context, session, choice)[0].alias,

    async run(call, { args, read, ...choice }) {
      const { capability } = choice
      const [target, wrapper] = findWrapper(context, call.session, choice)
      const host = target.alias
      const program = (wrapper.invoke.trim() || '{script}').replaceAll('{script}', () => quotePath(wrapper.script))
      const command = `${program} ${args.map(quote).join(' ')} --out "$PWD"`
      const resources = { ...capabilities.find(({ id }) => id === capability)?.value, ...target.modelResources }
      // Until its result has been read, the same call finds the same job, even after a restart.
      const key = JSON.stringify([capability, host, command, resources])
      const submission = { target: host, command, inputs: [], outputs: [], resources, name: capability, key }
      const job = await jobs.untilEnd(call, (await jobs.submit(call, submission)).job_id)
      if (job.status !== 'succeeded') {
        jobs.store.freeKey(job)
        throw await jobs.failureOf(call, job)
      }

      const logs = await jobs.logs(call, job, maxOutputBytes).catch((error) => {
        if (error instanceof HostError && error.code === 'failed') jobs.store.freeKey(job)
        throw error
      })
      jobs.store.freeKey(job)
      const { job_id, remote_dir } = job
      let result: ReturnType<typeof read>
      try {
        result = read(logs.stdout)
      } catch (error) {
        throw new HostError('failed', `Job ${job_id} on "${host}": ${messageOf(error)}\n${describeLogs(logs)}`)
      }
      const engine = result.engine || wrapper.engine || null
      artifacts.recordRemoteJob(call, { service: capability, host, engine, remote_dir, env: result.provenance })
      return { ...result, engine, host, remote_dir, job_id }
    },
  }
}
