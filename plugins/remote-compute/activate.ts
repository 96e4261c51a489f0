import type { Implementation } from '#sdk'
import type { Context } from './context.ts'
import type { remoteTargets, remoteWrappers } from './contract.ts'
import { jobHandlers } from './jobs/handlers.ts'
import { Jobs } from './jobs/jobs.ts'
import type { jobMethods } from './jobs/methods.ts'
import { targetsOf } from './targets.ts'
import type { wrapperMethods } from './wrappers/methods.ts'
import { registryHandlers } from './wrappers/registry.ts'
import { wrapperService } from './wrappers/service.ts'

type Provides = { targets: typeof remoteTargets; wrappers: typeof remoteWrappers }

export function activate(context: Context): Implementation<typeof jobMethods & typeof wrapperMethods, Provides> {
  const jobs = new Jobs(context)
  return {
    ...jobHandlers(context, jobs),
    ...registryHandlers(context),
    targets: { aliases: (session) => targetsOf(context, session).map(({ alias }) => alias) },
    wrappers: wrapperService(context, jobs),
  }
}
