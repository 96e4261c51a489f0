import { type Language, languages } from 'labhost/plugins/kernel/contract'
import { contribute, definePlugin, defineService } from '#sdk'
import { pythonKernels } from './contract.ts'
import { methods } from './methods.ts'
import { needs } from './needs.ts'
import { Options } from './options.ts'

const language = defineService<Language>('python.language')

export default definePlugin({
  id: 'python',
  apiVersion: 1,
  summary: 'Python as the language of kernels, through ipykernel.',
  options: Options,
  optionsUnder: 'kernel',
  env: { python: 'LABHOST_KERNEL_PYTHON', envDir: 'LABHOST_ENV_DIR', environment: 'LABHOST_ENV' },
  methods,
  needs,
  provides: { language, pythonKernels },
  contributes: [contribute(languages, { id: 'python', value: language })],
  activate: async (context) => (await import('./activate.ts')).activate(context),
  diagnose: async ({ settings, options }) => (await import('./diagnose.ts')).checkPython(settings, options),
})
