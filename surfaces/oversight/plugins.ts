import { z } from 'zod'
import type { Engine } from '../../core/engine.ts'
import { summarisePlugins } from '../../core/host.ts'
import type { Serve } from '../../core/http/surface.ts'
import { type Route, schemaOf } from '../openapi/route.ts'

const Contribution = z.object({ point: z.string(), id: z.string(), flag: z.string().nullable(), enabled: z.boolean() })

const PluginListing = z.object({
  plugins: z.array(
    z.object({
      id: z.string(),
      summary: z.string(),
      active: z.boolean().describe('In the process that answers.'),
      methods: z.array(z.string()),
      contributions: z.array(Contribution),
      flags: z.array(z.string()).describe('Those that its methods and contributions wait for.'),
    }),
  ),
  flags: z.array(z.string()).describe('Those that are on.'),
})
export type PluginListing = z.output<typeof PluginListing>

export const route: Route = {
  verb: 'get',
  path: '/v1/plugins',
  operationId: 'listPlugins',
  summary: 'List the plugins. It activates none.',
  reply: schemaOf(PluginListing),
}

export function serve(engine: Engine): Serve {
  const methods = [...engine.registry.methods.values()]
  return (c) => {
    const plugins = summarisePlugins(engine).map((summary) => {
      const own = methods.filter(({ plugin }) => plugin.id === summary.id).map(({ method }) => method)
      return { ...summary, flags: [...new Set([...own, ...summary.contributions].flatMap(({ flag }) => flag ?? []))] }
    })
    return c.json({ plugins, flags: [...engine.settings.flags] } satisfies PluginListing)
  }
}
