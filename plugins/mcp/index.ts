import { orElse } from '#lib/or-else'
import { definePlugin, type Finding, messageOf, type Settings } from '#sdk'
import { misconfigured } from './catalogue.ts'
import { type Connector, gatherConnectors, Options, serversInFile } from './connectors.ts'
import { mcpConnectors } from './contract.ts'
import { datapro } from './datapro.ts'
import { expandVariables } from './expand.ts'
import { methods } from './methods.ts'
import { masks, migrations, savedCallsTable } from './tables.ts'

export default definePlugin({
  id: 'mcp',
  apiVersion: 1,
  summary: 'The tools, resources and prompts of other MCP servers.',
  options: Options,
  env: { file: 'LABHOST_MCP_CONFIG' },
  methods,
  needs: { connectors: mcpConnectors },
  contributes: [datapro, savedCallsTable],
  migrations,
  network({ contributions, ...sources }) {
    // Other plugins' requests must not fail over a server's settings. Its own calls report them.
    const connectors = orElse(() => gatherConnectors(sources, contributions(mcpConnectors)), [])
    const urlsOf = (some: Connector[]): URL[] => some.flatMap((each) => orElse(() => urlOf(each, sources.settings), []))
    // One that may be off, or that nobody may have approved, opens nothing to other plugins.
    const shared = urlsOf(connectors.filter(({ server, file }) => !server.requires && !file))
    return { origins: urlsOf(connectors).map(({ origin }) => origin), domains: shared.map(({ hostname }) => hostname) }
  },
  preflight(sources): Finding[] {
    try {
      const unusable = [...serversInFile(sources)].filter(([, { server, problem }]) => problem && !server.disabled)
      const messages = unusable.map(([id, { problem }]) => misconfigured({ id, problem }))
      return messages.map((message) => ({ status: 'warning', subject: 'mcp', message }))
    } catch (error) {
      return [{ status: 'problem', subject: 'mcp', message: messageOf(error) }]
    }
  },
  masks,
  activate: async (context) => (await import('./activate.ts')).activate(context),
})

function urlOf({ server: { url, disabled } }: Connector, { env }: Settings): URL[] {
  const parsed = url && !disabled ? [new URL(expandVariables(url, env))] : []
  return parsed.filter(({ protocol }) => /^https?:$/.test(protocol))
}
