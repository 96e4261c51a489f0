import { definePlugin, tape } from '#sdk'
import { tapeReader } from './contract.ts'
import { methods } from './methods.ts'
import { needs } from './needs.ts'
import { Options } from './options.ts'
import { scrubTape } from './secrets/verdicts.ts'
import { masks, migrations } from './tables.ts'

export default definePlugin({
  id: 'record',
  apiVersion: 1,
  summary: 'Tapes what a session got from outside, and exports it as a notebook or a crate that replays offline.',
  options: Options,
  methods,
  needs,
  provides: { tape, tapeReader },
  migrations,
  masks,
  // Every cell passes through it, so a server's first should not wait for it to load.
  eager: true,
  scrub: scrubTape,
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
