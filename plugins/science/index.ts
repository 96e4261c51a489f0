import { databaseListing } from 'labhost/plugins/capabilities/contract'
import { definePlugin } from '#sdk'
import bundledConnectors from './connectors/index.ts'
import { bundledDomains, bundledFlags } from './manifest/bundled.ts'
import { methods } from './methods.ts'
import { needs } from './needs.ts'
import { Options } from './options.ts'
import { migrations } from './tables.ts'

export default definePlugin({
  id: 'science',
  apiVersion: 1,
  summary: 'Public science databases, with provenance.',
  options: Options,
  env: { mirror: 'LABHOST_SCIENCE_MIRROR' },
  methods,
  needs,
  provides: { listing: databaseListing },
  contributes: bundledConnectors,
  migrations,
  python: new URL('./science.py', import.meta.url),
  flags: bundledFlags,
  network: ({ options, contributions, settings }) => ({
    domains: [
      ...contributions(needs.connectors).flatMap(({ value }) => value.origins.map((url) => new URL(url).hostname)),
      ...bundledDomains(settings.flags),
    ],
    origins: options.mirror ? [options.mirror] : [],
  }),
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
