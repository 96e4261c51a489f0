import type { ArtifactStore } from 'labhost/plugins/data/contract'
import { HostError, messageOf } from '#sdk'
import type { RemoteWrappers } from '../contract.ts'
import { describeLogs, type Jobs } from '../jobs/jobs.ts'
import type { JobStore } from '../jobs/store.ts'
import { quote, quotePath } from '../ssh/quote.ts'
import type { CapabilityRow } from '../tables.ts'
import type { Registry } from './registry.ts'

interface Parts {
  registry: Registry
  jobs: Jobs
  store: JobStore
  artifacts: ArtifactStore
}

const maxOutputBytes = 16 * 2 ** 20

export function wrapperService({ registry, jobs, store, artifacts }: Parts): RemoteWrappers {
  return {
    targetOf: (session, choice) => registry.find(session, choice).target.alias,

    async run(call, { args, read, ...choice }) {
      const { capability } = choice
      const { target, wrapper, time } = registry.find(call.session, choice)
      const host = target.alias
      const command = `${commandOf(wrapper)} ${args.map(quote).join(' ')} --out "$PWD"`
      const resources = { time, ...target.modelResources }
      // Until its result has been read, the same call finds the same job, even after a restart.
      const key = JSON.stringify([capability, host, command, resources])
      const submission = { target: host, command, inputs: [], outputs: [], resources, name: capability, key }
      const job = await jobs.untilEnd(call, (await jobs.submit(call, submission)).job_id)
      if (job.status !== 'succeeded') {
        store.freeKey(job)
        throw await jobs.failureOf(call, job)
      }

      const logs = await jobs.logs(call, job, maxOutputBytes).catch((error) => {
        if (error instanceof HostError && error.code === 'failed') store.freeKey(job)
        throw error
      })
      store.freeKey(job)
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

function commandOf({ invoke, script }: CapabilityRow): string {
  return (invoke.trim() || '{script}').replaceAll('{script}', () => quotePath(script))
}
