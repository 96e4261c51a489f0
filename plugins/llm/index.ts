import { definePlugin } from '#sdk'
import { models } from './contract.ts'
import { configuredUrls, diagnose, variables } from './endpoints.ts'
import { methods } from './methods.ts'
import { Options } from './options.ts'
import { recoverBatches } from './partials.ts'
import { masks, migrations } from './tables.ts'

export default definePlugin({
  id: 'llm',
  apiVersion: 1,
  summary: 'A language model, from OpenAI, Anthropic or an OpenAI-compatible server.',
  options: Options,
  env: variables,
  methods,
  provides: { models },
  migrations,
  masks,
  network: ({ options }) => ({ origins: configuredUrls(options) }),
  recover: recoverBatches,
  diagnose: ({ options }) => diagnose(options),
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
