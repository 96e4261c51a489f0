import { SandboxOptions, sandbox } from 'labhost/plugins/sandbox/contract'
import { type PluginContext, z } from '#sdk'

export const Options = SandboxOptions.extend({
  /** The operator's interpreter, whose Python is the first choice for an environment too. */
  python: z.string().min(1).optional(),
})

export const needs = { sandbox }

export type Context = PluginContext<z.output<typeof Options>, typeof needs>
