import type { Command } from 'commander'
import { messageOf } from '#sdk/errors'
import type { Host } from '../../app/host.ts'
import type { PluginSummary } from '../../app/plugin-summary.ts'
import type { CanaryResult } from '../../plugins/science/contract.ts'
import { withHost } from '../connect.ts'
import { formatTime, printJson, printTable, tell } from '../print.ts'

const connectorPoint = 'science.connectors'
const history = 'science.canary_history'

type Contributed = PluginSummary['contributions'][number] & { plugin: string }

export function plugins(program: Command): void {
  program
    .command('plugins')
    .description('list the plugins that the config loads, and each connector with its flag and last canary result')
    .option('--json', 'print {plugins, connectors}')
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const { plugins, results } = await withHost(command, async (host) => {
        const plugins = host.listPlugins()
        return {
          plugins,
          results: plugins.some(({ methods }) => methods.includes(history)) ? await lastResults(host) : [],
        }
      })
      const contributed: Contributed[] = plugins.flatMap(({ id, contributions }) =>
        contributions.map((contribution) => ({ ...contribution, plugin: id })),
      )
      const connectors = contributed
        .filter(({ point }) => point === connectorPoint)
        .map(({ point: _, ...connector }) => ({
          ...connector,
          canary: results.find(({ id }) => id === connector.id) ?? null,
        }))
      if (json) return printJson({ plugins, connectors })

      printTable(
        ['plugin', 'methods', 'summary'],
        plugins.map(({ id, methods, summary }) => [id, methods.length, summary]),
      )
      printSection(
        ['connector', 'from', 'flag', 'state', 'last canary'],
        connectors.map(({ id, plugin, flag, enabled, canary }) => [id, plugin, flag, state(enabled), describe(canary)]),
      )
      printSection(
        ['contribution', 'to', 'from', 'flag', 'state'],
        contributed
          .filter(({ point }) => point !== connectorPoint)
          .map(({ id, point, plugin, flag, enabled }) => [id, point, plugin, flag, state(enabled)]),
      )
    })
}

/** The list is worth having without them, since it is where an operator looks when a plugin will not start. */
async function lastResults(host: Host): Promise<CanaryResult[]> {
  const session = await host.openSession()
  try {
    return (await session.call<{ connectors: CanaryResult[] }>(history, { limit: 1 })).connectors
  } catch (error) {
    tell(`Cannot read the canary's results: ${messageOf(error)}`)
    return []
  } finally {
    await host.deleteSession(session.id)
  }
}

function printSection(...[header, rows]: Parameters<typeof printTable>): void {
  if (rows.length === 0) return
  process.stdout.write('\n')
  printTable(header, rows)
}

function state(enabled: boolean): string {
  return enabled ? 'on' : 'off'
}

function describe(result: CanaryResult | null): string | null {
  return result && `${result.status}, ${formatTime(result.checked_at)}${result.mirrored ? ' (mirror)' : ''}`
}
