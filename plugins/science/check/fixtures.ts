import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Plugin } from '#sdk'
import { type Connector, connectors } from '../contract.ts'

export function connectorsOf(plugin: Plugin): Connector[] {
  const own = (plugin.contributes ?? []).filter(({ point }) => point === connectors.id)
  return own.map(({ value }) => value as Connector)
}

/** A fixture is what one endpoint answers to the connector's probe. */
export function fixtureFile(folder: string, { id, endpoints }: Connector, endpoint: string): string {
  return join(folder, id, `${endpoint}.${endpoints[endpoint]?.format ?? 'json'}`)
}

export function readFixture(folder: string, connector: Connector, endpoint: string): string | undefined {
  const file = fixtureFile(folder, connector, endpoint)
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined
}

/** The endpoint that a request is for. Of those that fit, it is the one whose URL leaves the least open. */
export function endpointFor(url: URL, candidates: Connector[]): { connector: Connector; endpoint: string } | undefined {
  const endpoints = candidates.flatMap((connector) =>
    Object.entries(connector.endpoints).map(([endpoint, { url: template }]) => ({ connector, endpoint, template })),
  )
  const fixedLength = (template: string): number => template.replace(/\{\w+\}/g, '').length
  return endpoints
    .filter(({ template }) => fits(url, new URL(template.replace(/\{\w+\}/g, '*'))))
    .sort((a, b) => fixedLength(b.template) - fixedLength(a.template))[0]
}

function fits(url: URL, template: URL): boolean {
  const literals = template.pathname.split('*').map((literal) => literal.replace(/\W/g, '\\$&'))
  return (
    url.host === template.host &&
    new RegExp(`^${literals.join('[^/]+')}$`).test(url.pathname) &&
    [...template.searchParams].every(([name, value]) => url.searchParams.getAll(name).includes(value))
  )
}
