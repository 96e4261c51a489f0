import { kernels } from 'labhost/plugins/kernel/contract'
import { definePlugin } from '#sdk'
import { skillCatalogue } from './contract.ts'
import { methods } from './methods.ts'
import { Options } from './options.ts'
import { scrub } from './scrub.ts'
import { migrations } from './tables.ts'

export default definePlugin({
  id: 'skills',
  apiVersion: 1,
  summary: 'Agent Skills: instructions to search and load, with Python that cells can import.',
  options: Options,
  methods,
  migrations,
  needs: { kernels },
  provides: { catalogue: skillCatalogue },
  python: new URL('./sidecars.py', import.meta.url),

  activate: async (context) => (await import('./activate.ts')).activate(context),
  diagnose: async ({ settings, options }) => (await import('./diagnose.ts')).diagnose(settings, options),
  scrub,
})
