import { z } from 'zod'
import type { Lifecycle } from '../core/plugins/lifecycle.ts'
import type { Registry } from '../core/plugins/registry.ts'

export const PluginSummary = z.object({
  id: z.string(),
  summary: z.string(),
  active: z.boolean().describe('In the process that answers.'),
  methods: z.array(z.string()),
  contributions: z.array(
    z.object({ point: z.string(), id: z.string(), flag: z.string().nullable(), enabled: z.boolean() }),
  ),
})
export type PluginSummary = z.output<typeof PluginSummary>

export function summarisePlugins(registry: Registry, lifecycle: Lifecycle): PluginSummary[] {
  return registry.plugins.map((plugin) => ({
    id: plugin.id,
    summary: plugin.declaration.summary ?? '',
    active: lifecycle.isActive(plugin),
    methods: Object.values(plugin.methods)
      .filter((method) => registry.isOn(method))
      .map(({ name }) => name),
    contributions: (plugin.declaration.contributes ?? []).map(({ point, id, flag }) => ({
      point,
      id,
      flag: flag ?? null,
      enabled: registry.isOn({ flag }),
    })),
  }))
}
