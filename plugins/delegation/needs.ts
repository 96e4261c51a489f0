import { type Completion, completion } from 'labhost/plugins/completion/contract'
import { kernels } from 'labhost/plugins/kernel/contract'
import { type Models, models } from 'labhost/plugins/llm/contract'
import { skillCatalogue } from 'labhost/plugins/skills/contract'
import { HostError, optional, type PluginContext } from '#sdk'
import type { Options } from './options.ts'

export const needs = {
  kernels,
  models: optional(models),
  completion: optional(completion),
  skills: optional(skillCatalogue),
}

export type Context = PluginContext<Options, typeof needs>

/** The services without which no agent can run. */
export function runtimeOf({ needs: { models, completion } }: Context): { models: Models; completion: Completion } {
  if (models && completion) return { models, completion }
  throw new HostError(
    'unavailable',
    'Agents need the plugins "llm" and "completion". An operator adds both to "plugins" in the config.',
  )
}
