import { remoteDisks } from 'labhost/plugins/files/contract'
import { machines } from 'labhost/plugins/kernel/contract'
import { RemoteOptions } from 'labhost/plugins/remote-compute/contract'
import { definePlugin } from '#sdk'
import { needs } from './context.ts'
import { methods } from './methods.ts'
import { migrations } from './tables.ts'

export default definePlugin({
  id: 'remote-kernel',
  apiVersion: 1,
  summary: "Sessions whose kernel and files are on one of remote-compute's targets.",
  options: RemoteOptions,
  optionsUnder: 'remote-compute',
  methods,
  needs,
  provides: { machines, remoteDisks },
  migrations,
  cleansUp: ({ remote }) => remote?.paths !== undefined,
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
