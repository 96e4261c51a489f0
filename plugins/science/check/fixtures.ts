import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Plugin } from '#sdk'
import { Catalogue } from '../catalogue.ts'
import bundled from '../connectors/index.ts'
import { type Connector, connectors } from '../contract.ts'

let allBundled: Connector[] | undefined

/** The science plugin's own include those of its manifests. */
export function connectorsOf(plugin: Plugin): Connector[] {
  const own = (plugin.contributes ?? [])
    .filter(({ point }) => point === connectors.id)
    .map(({ value }) => value as Connector)
  const written = bundled.map(({ value }) => value)
  if (!own.some((connector) => written.includes(connector))) return own
  allBundled ??= new Catalogue(written, written, { flags: new Set() }).all
  return allBundled
}

export function fixtureName({ endpoints }: Connector, endpoint: string): string {
  const { format = 'json' } = endpoints[endpoint] ?? {}
  return `${endpoint}.${format === 'text' ? 'txt' : format}`
}

/** A fixture is what one endpoint answers to the connector's probe. */
export function fixtureFile(folder: string, connector: Connector, endpoint: string): string {
  return join(folder, connector.id, fixtureName(connector, endpoint))
}

export function readFixture(folder: string, connector: Connector, endpoint: string): string | undefined {
  const file = fixtureFile(folder, connector, endpoint)
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined
}
