import type { Config } from '../core/config/schema.ts'
import { type Launch, parseConfig } from '../core/config/settings.ts'
import { startEngine } from '../core/engine.ts'
import { type Host, hostOver } from './host.ts'

/**
 * Starts a host in this process. No plugin is activated until it is called.
 *
 * @example
 * const host = await createHost()
 * const session = await host.openSession()
 * const cell = await session.call('kernel.execute', { code: '1 + 1' })
 * await host.close()
 */
export async function createHost(config: Config = {}, launch: Launch = {}): Promise<Host> {
  const parsed = parseConfig(config, launch.configFile)
  // Imported late, so that a program which only defines a plugin does not load all the others.
  const { builtIn } = await import('./built-in.ts')
  const { withCompanions } = await import('./companions.ts')
  const listed = withCompanions(parsed.plugins ?? (await import('../plugins/index.ts')).bundled)
  const plugins = [...builtIn.filter((plugin) => !listed.includes(plugin)), ...listed]
  return hostOver(await startEngine(plugins, parsed, launch), launch.surface ?? 'api')
}
