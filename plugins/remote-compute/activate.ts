import type { artifactStore } from 'labhost/plugins/data/contract'
import type { workspaceFiles } from 'labhost/plugins/files/contract'
import type { Implementation, PluginContext } from '#sdk'
import type { remoteTargets } from './contract.ts'
import { jobHandlers } from './jobs/handlers.ts'
import { Inputs } from './jobs/inputs.ts'
import { Jobs } from './jobs/jobs.ts'
import type { jobMethods } from './jobs/methods.ts'
import { Outputs } from './jobs/outputs.ts'
import { Poller } from './jobs/poller.ts'
import { JobStore } from './jobs/store.ts'
import { modelHandlers } from './models/handlers.ts'
import type { modelMethods } from './models/methods.ts'
import { Registry } from './models/registry.ts'
import type { Options } from './options.ts'
import { Ssh } from './ssh/ssh.ts'
import { Targets } from './targets.ts'

export function activate(
  context: PluginContext<Options, { files: typeof workspaceFiles; artifacts: typeof artifactStore }>,
): Implementation<typeof jobMethods & typeof modelMethods, { targets: typeof remoteTargets }> {
  const { db, options, secrets, settings } = context
  const { files, artifacts } = context.needs
  const ssh = new Ssh(options, settings)
  const targets = new Targets(options, settings.team)
  const store = new JobStore(db)
  const poller = new Poller(ssh, store)
  context.onDispose(() => poller.close())
  const inputs = new Inputs(files, artifacts)
  const outputs = new Outputs({ ssh, artifacts, inputs, maxOutputBytes: options.maxOutputBytes })
  const jobs = new Jobs({ ssh, store, poller, targets, inputs, secrets })
  const registry = new Registry({ db, secrets, settings, ssh, targets })

  return {
    ...jobHandlers({ jobs, store, poller, outputs, targets, files, artifacts }),
    ...modelHandlers({ registry, jobs, store, artifacts }),
    targets: { aliases: (session) => targets.openTo(session).map(({ alias }) => alias) },
  }
}
