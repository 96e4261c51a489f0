import type { Command } from 'commander'
import { messageOf } from '#sdk/errors'
import type { Host } from '../../app/host.ts'
import type { CanaryResult } from '../../plugins/science/contract.ts'
import { withHost } from '../connect.ts'
import { formatTime, printJson, printList, tell } from '../print.ts'

const connectorPoint = 'science.connectors'
const history = 'science.canary_history'

export function plugins(program: Command): void {
  program
    .command('plugins')
    .description('list the plugins that the config loads, and each connector with its flag and last canary result')
    .option('--json', 'print {plugins, connectors}')
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const [plugins, results, manifests] = await withHost(
        command,
        async (host) => [host.listPlugins(), await lastResults(host), await manifestsOf(host)] as const,
      )
      const contributed = plugins.flatMap(({ id, contributions }) =>
        contributions.map((contribution) => ({ ...contribution, plugin: id })),
      )
      const written = contributed.filter(({ point }) => point === connectorPoint).map(({ point: _, ...rest }) => rest)
      const connectors = [...written, ...manifests.filter(({ id }) => !written.some((each) => each.id === id))].map(
        (connector) => ({ ...connector, canary: results.find(({ id }) => id === connector.id) ?? null }),
      )
      if (json) return printJson({ plugins, connectors })

      printList(plugins, { plugin: 'id', methods: ({ methods }) => methods.length, summary: 'summary' })
      printSection(connectors, { connector: 'id', from: 'plugin', flag: 'flag', state, 'last canary': lastCanary })
      const others = contributed.filter(({ point }) => point !== connectorPoint)
      printSection(others, { contribution: 'id', to: 'point', from: 'plugin', flag: 'flag', state })
    })
}

/** An added one is from its file. One that is refused is off, and the reason is told. */
async function manifestsOf(
  host: Host,
): Promise<{ id: string; plugin: string; flag: string | null; enabled: boolean }[]> {
  if (!host.listPlugins().some(({ id }) => id === 'science')) return []
  const { Catalogue } = await import('../../plugins/science/catalogue.ts')
  const { readGrants } = await import('../../plugins/science/manifest/grants.ts')
  const own = (await import('../../plugins/science/connectors/index.ts')).default.map(({ value }) => value)
  const catalogue = new Catalogue(own, own, host.settings)
  const files = new Map(readGrants(host.settings.dataDir).map(({ id, file }) => [id, file]))
  for (const { message } of catalogue.refusals) tell(message)
  const usable = new Map(catalogue.all.map((connector) => [connector.id, connector]))
  return catalogue.ids.map((id) => {
    const connector = usable.get(id)
    const enabled = connector !== undefined && catalogue.isOn(connector)
    return { id, plugin: files.get(id) ?? 'science', flag: connector?.flag ?? null, enabled }
  })
}

/** The list is worth having without them, since it is where an operator looks when a plugin will not start. */
async function lastResults(host: Host): Promise<CanaryResult[]> {
  if (!(await host.listMethods()).some(({ name }) => name === history)) return []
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

const printSection: typeof printList = (items, columns) => {
  if (items.length === 0) return
  process.stdout.write('\n')
  printList(items, columns)
}

function state({ enabled }: { enabled: boolean }): string {
  return enabled ? 'on' : 'off'
}

function lastCanary({ canary }: { canary: CanaryResult | null }): string | null {
  return canary && `${canary.status}, ${formatTime(canary.checked_at)}${canary.mirrored ? ' (mirror)' : ''}`
}
