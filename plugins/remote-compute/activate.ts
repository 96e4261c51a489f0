import type { artifactStore } from 'labhost/plugins/data/contract'
import type { workspaceFiles } from 'labhost/plugins/files/contract'
import type { Implementation, PluginContext } from '#sdk'
import type { remoteCapabilities, remoteTargets, remoteWrappers } from './contract.ts'
import { jobHandlers } from './jobs/handlers.ts'
import { Inputs } from './jobs/inputs.ts'
import { Jobs } from './jobs/jobs.ts'
import type { jobMethods } from './jobs/methods.ts'
import { Outputs } from './jobs/outputs.ts'
import { Poller } from './jobs/poller.ts'
import { JobStore } from './jobs/store.ts'
import type { Options } from './options.ts'
import { Ssh } from './ssh/ssh.ts'
import { Targets } from './targets.ts'
import type { wrapperMethods } from './wrappers/methods.ts'
import { Registry } from './wrappers/registry.ts'
import { wrapperService } from './wrappers/service.ts'

type Needs = { files: typeof workspaceFiles; artifacts: typeof artifactStore; core: typeof remoteCapabilities }
type Provides = { targets: typeof remoteTargets; wrappers: typeof remoteWrappers }

export function activate(
  context: PluginContext<Options, Needs>,
): Implementation<typeof jobMethods & typeof wrapperMethods, Provides> {
  const { db, options, secrets, settings, needs } = context
  const { files, artifacts } = needs
  const ssh = new Ssh(options, settings)
  const targets = new Targets(options, settings.team)
  const store = new JobStore(db)
  const poller = new Poller(ssh, store)
  context.onDispose(() => poller.close())
  const inputs = new Inputs(files, artifacts)
  const outputs = new Outputs({ ssh, files, artifacts, inputs, maxOutputBytes: options.maxOutputBytes })
  const jobs = new Jobs({ ssh, store, poller, targets, inputs, secrets })
  const registry = new Registry({ db, secrets, settings, needs, ssh, targets })

  return {
    ...jobHandlers({ jobs, store, outputs, targets, files }),
    gpuStatus: (_, { session }) => registry.status(session),
    register: {
      guard: (input, { session }) => void registry.check(session, input),
      async handle(input, call) {
        await registry.register(call, input)
        return { ok: true, alias: input.alias, capability: input.capability, status: 'verified' }
      },
    },
    targets: { aliases: (session) => targets.openTo(session).map(({ alias }) => alias) },
    wrappers: wrapperService({ registry, jobs, store, artifacts }),
  }
}
