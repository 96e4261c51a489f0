import { definePlugin, tape } from '#sdk'
import { methods } from './methods.ts'
import { needs } from './needs.ts'
import { Options } from './options.ts'
import { scrubTape } from './secrets/scrub.ts'
import { migrations } from './tables.ts'
import { removeAbandonedDrafts } from './taping/drafts.ts'

export default definePlugin({
  id: 'record',
  apiVersion: 1,
  summary: 'Tapes what a session got from outside, and exports it as a notebook or a crate that replays offline.',
  options: Options,
  methods,
  needs,
  provides: { tape },
  migrations,
  // Every cell passes through it, so a server's first should not wait for it to load.
  eager: true,
  scrub: scrubTape,
  recover: ({ session }) => removeAbandonedDrafts(session),
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
