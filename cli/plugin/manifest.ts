import { existsSync, realpathSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { connectorsOf } from '../../plugins/science/check/fixtures.ts'
import type { Connector } from '../../plugins/science/contract.ts'
import science from '../../plugins/science/index.ts'
import { connectorOf } from '../../plugins/science/manifest/connector.ts'
import { readManifest } from '../../plugins/science/manifest/read.ts'
import { importPlugin } from './import.ts'

/** The manifest that a path names, as a file or as its folder. */
export function manifestAt(path: string): string | undefined {
  const file = /\.ya?ml$/i.test(path) ? path : join(path, 'connector.yaml')
  return existsSync(file) ? realpathSync(file) : undefined
}

/** Those of a manifest, or of a package, whose code this runs. */
export async function connectorsAt(path: string): Promise<{ connectors: Connector[]; fixtures: string }> {
  const file = manifestAt(path)
  if (file) return { connectors: [connectorOf(readManifest(file))], fixtures: join(dirname(file), 'fixtures') }
  const plugin = await importPlugin(resolve(path))
  const connectors = connectorsOf(plugin)
  if (connectors.length === 0) throw new Error(`The plugin "${plugin.id}" contributes no connector to check.`)
  return { connectors, fixtures: resolve(path, 'fixtures') }
}

/** The ids of labhost's own databases, and the names of their keys. */
export function bundledNames(): Set<string> {
  return new Set(connectorsOf(science).flatMap(({ id, key }) => [id, key?.name ?? id]))
}
