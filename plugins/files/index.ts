import { provenance } from 'labhost/plugins/provenance/contract'
import { definePlugin } from '#sdk'
import { workspaceFiles } from './contract.ts'
import { removeAbandonedDrafts } from './disk/drafts.ts'
import { methods } from './methods.ts'
import { Options } from './options.ts'

export default definePlugin({
  id: 'files',
  apiVersion: 1,
  summary: "Reads, writes and searches the workspace's files.",
  options: Options,
  methods,
  needs: { provenance },
  provides: { workspaceFiles },
  recover: ({ session }) => removeAbandonedDrafts(session),
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
