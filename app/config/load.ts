import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { maskPlainSecrets } from '#lib/masking'
import type { ParsedConfig } from '../../core/config/schema.ts'
import { type Launch, parseConfig, userFolders } from '../../core/config/settings.ts'
import { ConfigError, messageOf } from '../../sdk/errors.ts'
import { registerResolveHook } from './resolve-hook.ts'
import { contentOf, standingOf, trustedContent } from './trust.ts'

export const configName = 'host.config.ts'

export interface LoadedConfig extends Pick<Launch, 'configFile' | 'codeFiles' | 'standingRules'> {
  config: ParsedConfig
}

const maxChangesShown = 60

const imported = new Set<string>()

/** Loads the named config, else the working folder's, else the user's own, else the defaults. */
export async function loadConfig(named?: string): Promise<LoadedConfig> {
  const configFile = await findConfig(named)
  const config = await readConfig(configFile)
  // What a user forbids in their own config is forbidden whichever config is loaded.
  const own = configFile !== ownConfig() && existsSync(ownConfig()) ? await readConfig(ownConfig()) : undefined
  const standingRules = own?.rules.filter(({ decision }) => decision === 'deny')
  return { config, configFile, standingRules, codeFiles: [...imported] }
}

function ownConfig(): string {
  return join(userFolders().config, configName)
}

async function readConfig(file: string | null): Promise<ParsedConfig> {
  return parseConfig(file ? await importConfig(file) : {}, file)
}

async function findConfig(named: string | undefined): Promise<string | null> {
  if (named) {
    const file = resolve(named)
    if (!existsSync(file))
      throw new ConfigError(`The config file ${file} does not exist. Create one with "labhost init".`)
    // Naming a config is enough to load it, but one that was trusted is held to what it was.
    if (trustedContent(file)) await requireTrust(file)
    return file
  }
  const own = ownConfig()
  const local = resolve(configName)
  if (local === own || !existsSync(local)) return existsSync(own) ? own : null
  await requireTrust(local)
  return local
}

async function requireTrust(file: string): Promise<void> {
  const standing = await standingOf(file, await contentOf(file))
  if (standing.status === 'trusted') return
  const remedy = file === resolve(configName) ? 'run "labhost trust" in this folder.' : `run "labhost trust ${file}".`
  if (standing.status === 'changed') {
    const { changes } = standing
    const rest = changes.length > maxChangesShown ? ['… "labhost trust" shows the rest.'] : []
    const head = `${file} has changed since you trusted it. If you accept this, ${remedy}`
    // This may go to a log, or through an MCP client to a model.
    throw new ConfigError([head, ...changes.slice(0, maxChangesShown).map(maskPlainSecrets), ...rest].join('\n'))
  }
  const why =
    standing.status === 'unknown'
      ? 'you have not trusted it yet'
      : 'an earlier version of labhost kept no record of what you trusted'
  throw new ConfigError(`${file} is code, and ${why}. Read it, then ${remedy}`)
}

let typeScriptSupport: Promise<void> | undefined

/** From now on `import()` takes TypeScript, and `labhost` means the one that is running. */
export function enableTypeScript(): Promise<void> {
  typeScriptSupport ??= registerLoaders()
  return typeScriptSupport
}

async function registerLoaders(): Promise<void> {
  const tsx = await import('tsx/esm/api')
  // A tsconfig in the working folder is not trusted, and its `paths` could redirect any import.
  tsx.register({
    tsconfig: false,
    onImport: (url) => void (url.startsWith('file:') && imported.add(fileURLToPath(url))),
  })
  registerResolveHook()
}

async function importConfig(file: string): Promise<unknown> {
  await enableTypeScript()
  const exported: { default?: unknown } = await import(pathToFileURL(file).href).catch((error) => {
    throw new ConfigError(`Cannot load ${file}: ${messageOf(error)}`)
  })
  if (exported.default === undefined) {
    throw new ConfigError(`${file} has no default export. End it with: export default defineConfig({ … })`)
  }
  return exported.default
}
