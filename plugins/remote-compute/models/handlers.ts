import type { ArtifactStore } from 'labhost/plugins/data/contract'
import { type Assessment, type Call, HostError, type Implementation, messageOf } from '#sdk'
import { describeLogs, type Jobs } from '../jobs/jobs.ts'
import type { JobStore } from '../jobs/store.ts'
import { quote, quotePath } from '../ssh/quote.ts'
import type { CapabilityRow } from '../tables.ts'
import type { Folded, Scored } from './markers.ts'
import type { modelMethods, Whereabouts } from './methods.ts'
import { operations, type WrapperRequest } from './operations.ts'
import type { Registry } from './registry.ts'

interface Parts {
  registry: Registry
  jobs: Jobs
  store: JobStore
  artifacts: ArtifactStore
}

type Service = keyof typeof operations

interface Request extends WrapperRequest {
  service: Service
  alias?: string
}

const timeLimits = { fold: '900s', score_mutations: '1200s' }
const maxOutputBytes = 16 * 2 ** 20

export function modelHandlers({ registry, jobs, store, artifacts }: Parts): Implementation<typeof modelMethods> {
  function assess({ service, alias }: Request, name: string, { session }: Call): Assessment {
    return { target: name, aliases: [registry.find(session, service, alias).target.alias] }
  }

  async function run<Result extends Folded | Scored>(
    { service, alias, args, length }: Request,
    read: (stdout: string) => Result,
    call: Call,
  ): Promise<Result & Whereabouts> {
    const { target, wrapper } = registry.find(call.session, service, alias)
    const command = `${starterOf(wrapper)} ${args.map(quote).join(' ')} --out "$PWD"`
    const resources = { time: timeLimits[service], ...target.modelResources }
    // Until its result has been read, the same call finds the same job, even after a restart.
    const key = JSON.stringify([service, target.alias, command, resources])
    const submission = { target: target.alias, command, inputs: [], outputs: [], resources, name: service, key }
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
    let result: Result
    try {
      result = read(logs.stdout)
    } catch (error) {
      throw new HostError('failed', `Job ${job_id} on "${target.alias}": ${messageOf(error)}\n${describeLogs(logs)}`)
    }
    const engine = ('engine' in result && result.engine) || wrapper.engine || null
    artifacts.recordRemoteJob(call, { service, host: target.alias, engine, remote_dir, env: result.provenance })
    const whereabouts: Whereabouts = { ok: true, length, host: target.alias, remote_dir, job_id }
    return Object.assign(result, { engine }, whereabouts)
  }

  const folding = (input: Parameters<typeof operations.fold.request>[0] & { target?: string }): Request => ({
    ...operations.fold.request(input),
    service: 'fold',
    alias: input.target,
  })
  const scoring = (input: Parameters<typeof operations.score_mutations.request>[0] & { target?: string }): Request => ({
    ...operations.score_mutations.request(input),
    service: 'score_mutations',
    alias: input.target,
  })

  return {
    gpuStatus(_, { session }) {
      const hosts = registry.list(session).map(({ target: { alias, scheduler }, wrappers }) => ({
        alias,
        scheduler,
        capabilities: Object.fromEntries(wrappers.map((wrapper) => [wrapper.capability, wrapper])),
      }))
      const core = Object.keys(operations)
      return {
        configured: hosts.length > 0,
        default_host: hosts[0]?.alias ?? null,
        hosts,
        core_capabilities: core,
        missing_core_capabilities: core.filter((name) => !hosts.some(({ capabilities }) => name in capabilities)),
      }
    },

    register: {
      guard: (input, { session }) => void registry.check(session, input),
      async handle(input, call) {
        await registry.register(call, input)
        return { ok: true, alias: input.alias, capability: input.capability, status: 'verified' }
      },
    },

    fold: {
      guard: (input, call) => assess(folding(input), input.name, call),
      handle: (input, call) => run(folding(input), operations.fold.read, call),
    },

    score: {
      guard: (input, call) => assess(scoring(input), input.name, call),
      handle: (input, call) => run(scoring(input), operations.score_mutations.read, call),
    },
  }
}

function starterOf({ invoke, script }: CapabilityRow): string {
  return (invoke.trim() || '{script}').replaceAll('{script}', () => quotePath(script))
}
