import { definePlugin } from '#sdk'
import { needs } from './context.ts'
import { remoteTargets, remoteWrappers } from './contract.ts'
import { jobMethods } from './jobs/methods.ts'
import { Options } from './options.ts'
import { masks, migrations } from './tables.ts'
import { wrapperMethods } from './wrappers/methods.ts'

export default definePlugin({
  id: 'remote-compute',
  apiVersion: 1,
  summary: 'Durable jobs on SSH hosts and Slurm clusters.',
  options: Options,
  methods: { ...jobMethods, ...wrapperMethods },
  needs,
  provides: { targets: remoteTargets, wrappers: remoteWrappers },
  migrations,
  masks,
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
