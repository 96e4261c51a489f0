import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'
import { seconds } from '#lib/quantities'
import { type Contribution, cellsCanWrite, type PluginContext, type Settings, z } from '#sdk'
import { type McpConnector, type mcpConnectors, Server } from './contract.ts'
import { type Entry, readServerFile } from './server-file.ts'

export const Options = z.strictObject({
  /** By id. Each is laid over the server of that id in the file, or from a plugin. */
  servers: z.record(z.string().min(1), Server).default({}),
  /**
   * A JSON file of servers, as an editor keeps one. It is refused if cells could change it; `--mcp-config` protects it
   * from them.
   */
  file: z.string().min(1).optional(),
  /** A server with no calls for this long is stopped, and loses its state. Each session that had used it is told. */
  idleSeconds: seconds.default(300),
})

export type Context = PluginContext<z.output<typeof Options>, { connectors: typeof mcpConnectors }>
type Sources = Pick<Context, 'options' | 'settings'>

export interface Connector extends Entry, McpConnector {
  id: string
  folder: string
}

/** Read once for each host, so that what it connects to is what its network rules were made from. */
const files = new WeakMap<Settings, Map<string, Entry>>()

/** Every connector, disabled ones too: those of plugins, under the file's, under the config's. */
export function gatherConnectors(sources: Sources, contributions: readonly Contribution<McpConnector>[]): Connector[] {
  const { options, settings } = sources
  const configFolder = folderOfConfig(settings)
  const layers: [string, Entry & McpConnector][] = [
    ...contributions
      .filter(({ flag }) => !flag || settings.flags.has(flag))
      .map(({ id, value }): [string, McpConnector] => [id, value]),
    ...serversInFile(sources),
    ...Object.entries(options.servers).map(([id, server]): [string, Entry] => [id, { server }]),
  ]
  const connectors = new Map<string, Connector>()
  for (const [id, layer] of layers) {
    const under = connectors.get(id) ?? { id, folder: configFolder, server: {} }
    const env = { ...under.server.env, ...layer.server.env }
    const headers = { ...under.server.headers, ...layer.server.headers }
    connectors.set(id, { ...under, ...layer, server: { ...under.server, ...layer.server, env, headers } })
  }
  return [...connectors.values()].map((each) => ({ ...each, problem: each.problem ?? problemOf(each) }))
}

export function serversInFile({ options: { file }, settings }: Sources): Map<string, Entry> {
  const known = files.get(settings)
  if (known || !file) return known ?? new Map()
  const path = toPath(file, settings.env.LABHOST_MCP_CONFIG ? '.' : folderOfConfig(settings))
  const servers = readServerFile(path)
  if (cellsCanWrite(path, settings)) {
    throw new Error(
      `A cell could change ${path}, which names programs to run outside the sandbox. Move it, or pass it with --mcp-config, which protects it.`,
    )
  }
  files.set(settings, servers)
  return servers
}

export function toPath(path: string, folder: string): string {
  return resolve(folder, path.replace(/^~(?=\/|$)/, homedir()))
}

function folderOfConfig({ configFile }: Settings): string {
  return resolve(configFile ? dirname(configFile) : '.')
}

function problemOf({ server: { command, url, args = [] }, handler }: Connector): string | undefined {
  if (handler && (command || url)) return 'a plugin answers it, so it takes no "command" or "url"'
  if (!handler && !command === !url) return 'it needs either "command" or "url"'
  const isExposed = [url, ...args].some((text) => text?.includes('secret://'))
  return isExposed ? 'secret:// works only in "env" and "headers", since others can see arguments and URLs' : undefined
}
