import { definePlugin } from '#sdk'
import { environments } from './contract.ts'
import { methods } from './methods.ts'
import { needs, Options } from './needs.ts'

export default definePlugin({
  id: 'environments',
  apiVersion: 1,
  summary: 'Named, locked environments of PyPI and conda packages.',
  options: Options,
  optionsUnder: 'kernel',
  env: { python: 'LABHOST_KERNEL_PYTHON' },
  methods,
  needs,
  provides: { environments },
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
