import { artifactStore } from 'labhost/plugins/data/contract'
import { workspaceFiles } from 'labhost/plugins/files/contract'
import { definePlugin } from '#sdk'
import { remoteTargets } from './contract.ts'
import { jobMethods } from './jobs/methods.ts'
import { modelMethods } from './models/methods.ts'
import { Options } from './options.ts'
import { migrations, scrub } from './tables.ts'

export default definePlugin({
  id: 'remote-compute',
  apiVersion: 1,
  summary: 'Durable jobs on SSH hosts and Slurm clusters, with folding and mutation scoring.',
  options: Options,
  methods: { ...jobMethods, ...modelMethods },
  needs: { files: workspaceFiles, artifacts: artifactStore },
  provides: { targets: remoteTargets },
  migrations,
  scrub,
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
