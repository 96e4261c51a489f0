import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { Plugin } from '#sdk'
import { messageOf } from '#sdk/errors'
import { enableTypeScript } from '../../app/config/load.ts'
import { UsageError } from '../exit.ts'

/** Loads a package's plugin as a config would: TypeScript works, and `labhost` is the one that is running. */
export async function importPlugin(folder: string): Promise<Plugin> {
  const entry = entryOf(folder)
  await enableTypeScript()
  const exported: { default?: Plugin } = await import(pathToFileURL(entry).href).catch((error) => {
    throw new Error(`Cannot load ${entry}: ${messageOf(error)}`)
  })
  if (exported.default?.apiVersion !== undefined) return exported.default
  throw new Error(`${entry} does not export a plugin. End it with: export default definePlugin({ … })`)
}

function entryOf(folder: string): string {
  const names = [declaredEntry(join(folder, 'package.json')) ?? [], 'index.ts', 'index.js'].flat()
  const entry = names.map((name) => join(folder, name)).find((file) => existsSync(file))
  if (entry) return entry
  throw new UsageError(`${folder} holds no plugin (tried ${names.join(', ')}). Make one with "labhost plugin new".`)
}

type Exports = string | { [condition: string]: Exports | undefined } | undefined

function declaredEntry(file: string): string | undefined {
  if (!existsSync(file)) return undefined
  const target = (exports: Exports): string | undefined =>
    typeof exports === 'object' ? target(exports['.'] ?? exports.import ?? exports.default) : exports
  try {
    const { exports, main } = JSON.parse(readFileSync(file, 'utf8'))
    return target(exports) ?? main
  } catch (error) {
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}`)
  }
}
