import { fileURLToPath } from 'node:url'
import type { Plugin } from '../index.ts'
import { type ConnectorCheck, checkConnector } from '../plugins/science/check/check.ts'
import { connectorsOf, readFixture } from '../plugins/science/check/fixtures.ts'
import { endpointHeader } from '../plugins/science/kit/transport.ts'
import type { MirrorReply, MirrorRequest } from './mirror.ts'

export type { ConnectorCheck }

/**
 * What `labhost plugin test` runs. `fixtures` holds `CONNECTOR/ENDPOINT.json`, `.xml` or `.txt`.
 *
 * @example
 * const checks = await checkConnectors(plugin, new URL('./fixtures', import.meta.url))
 * assert.deepEqual(checks.filter(({ problem }) => problem), [])
 */
export async function checkConnectors(plugin: Plugin, fixtures: string | URL): Promise<ConnectorCheck[]> {
  const connectors = connectorsOf(plugin)
  if (connectors.length === 0) throw new Error(`The plugin "${plugin.id}" contributes no connector to check.`)
  return (await Promise.all(connectors.map((connector) => checkConnector(connector, toPath(fixtures))))).flat()
}

/**
 * Answers each request to a plugin's connectors with its endpoint's fixture.
 *
 * @example
 * const mirror = await startMirror(fixtureReplies(plugin, new URL('./fixtures', import.meta.url)))
 */
export function fixtureReplies(
  plugin: Plugin,
  fixtures: string | URL,
): (request: MirrorRequest) => MirrorReply | undefined {
  return ({ headers }) => {
    const [id, endpoint = ''] = String(headers[endpointHeader]).split('/')
    const connector = connectorsOf(plugin).find((each) => each.id === id)
    const body = connector?.endpoints[endpoint] && readFixture(toPath(fixtures), connector, endpoint)
    return body === undefined ? undefined : { body }
  }
}

function toPath(folder: string | URL): string {
  return folder instanceof URL ? fileURLToPath(folder) : folder
}
