import { defineRoute, type Route, z } from '#sdk'
import type { Engine } from '../../core/engine.ts'
import { PluginSummary, summarisePlugins } from '../plugin-summary.ts'

const PluginListing = z.object({
  plugins: z.array(
    PluginSummary.extend({ flags: z.array(z.string()).describe('Those that its methods and contributions wait for.') }),
  ),
  flags: z.array(z.string()).describe('Those that are on.'),
})
export type PluginListing = z.output<typeof PluginListing>

export function pluginsRoute({ registry, lifecycle, settings }: Engine): Route {
  return defineRoute({
    method: 'GET',
    path: '/v1/plugins',
    operationId: 'listPlugins',
    summary: 'List the plugins. It activates none.',
    reply: PluginListing,
    handle() {
      const methods = [...registry.methods.values()]
      const plugins = summarisePlugins(registry, lifecycle).map((summary) => {
        const own = methods.filter(({ plugin }) => plugin.id === summary.id).map(({ method }) => method)
        return { ...summary, flags: [...new Set([...own, ...summary.contributions].flatMap(({ flag }) => flag ?? []))] }
      })
      return { plugins, flags: [...settings.flags] }
    },
  })
}
