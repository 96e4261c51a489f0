import { existsSync } from 'node:fs'
import { delimiter, dirname, isAbsolute, join } from 'node:path'
import { findProgram } from '#lib/programs'
import { makeFolder } from '#lib/sync'
import { cellsCanWrite, type Environment, HostError } from '#sdk'
import { type Connector, type Context, toPath } from './connectors.ts'
import { expandSecrets, expandVariables } from './expand.ts'

export interface Program {
  path: string
  args: string[]
  cwd: string
  env: Environment
}

export interface Endpoint {
  url: string
  headers: Record<string, string>
}

/** `workspace` is the caller's. */
type LaunchContext = Pick<Context, 'settings' | 'secrets'> & { workspace: string }

/** No other variable of the host's reaches a server. */
const inherited = /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|TMPDIR|TZ|LANG|LC_\w+)$/
export const secretName = /(key|token|secret|password|authorization)$/i
/** Masking a value such as "true" would shred results. */
const shortestGuessedSecret = 8
const script = /^[^-].*\.([cm]?[jt]s|py|sh|rb|pl|php|r|jl|jar)$/i
const packageRunner = /(^|\/)(uvx?|np[mx]|pnpm|poetry|pixi)$/
const folderOfCode = /^--(directory|project|prefix|from|with-editable|manifest-path)$/

export function endpointOf(connector: Connector, context: LaunchContext): Endpoint {
  const { url = '', headers } = connector.server
  return { url: expandVariables(url, variablesOf(context)), headers: resolveValues(headers, connector, context) }
}

/** The server's variables, with a PATH that cells cannot write. `searched` is that PATH, and then the rest. */
export function environmentOf(connector: Connector, context: LaunchContext): { env: Environment; searched: string[] } {
  const fromHost = Object.entries(context.settings.env).filter(([name]) => inherited.test(name))
  const env = { ...Object.fromEntries(fromHost), ...resolveValues(connector.server.env, connector, context) }
  const folders = (env.PATH ?? '').split(delimiter).filter((each) => isAbsolute(each))
  const safe = folders.filter(isSafeFor(connector, context))
  return { env: { ...env, PATH: safe.join(delimiter) || '/usr/bin:/bin' }, searched: [...safe, ...folders] }
}

/** A server runs outside the sandbox, so nothing that decides what it runs may come from where cells write. */
export function programOf(connector: Connector, context: LaunchContext): Program {
  const { id, server, folder } = connector
  const expand = (text: string): string => expandVariables(text, variablesOf(context))
  const isSafe = isSafeFor(connector, context)
  const { env, searched } = environmentOf(connector, context)

  const start = toPath(expand(server.cwd ?? '.'), folder)
  const command = expand(server.command ?? '').trim()
  const args = (server.args ?? []).map(expand)
  const path = command.includes('/') ? toPath(command, start) : requireProgram(command, searched)
  // A package may be named as a script is.
  const scripts = codeIn(path, args).filter((arg) => isAbsolute(arg) || existsSync(toPath(arg, start)))
  const sources = [path, ...scripts.map((arg) => toPath(arg, start)), ...(server.cwd ? upFrom(start) : [])]
  const exposed = sources.find((each) => !isSafe(each))
  if (exposed) {
    throw new HostError(
      'denied',
      `It would run outside the sandbox, from ${exposed}, which cells can change. An operator can move that, or set trustWorkspace on this server.`,
    )
  }
  if (server.cwd && !existsSync(start)) throw new HostError('unavailable', `Its folder ${start} does not exist.`)

  const ownFolder = join(context.settings.dataDir, 'mcp', `server-${encodeURIComponent(id)}`)
  const cwd = [start, ownFolder].find((each) => upFrom(each).every(isSafe)) ?? '/'
  makeFolder(cwd)
  return { path, args, cwd, env }
}

function isSafeFor({ server }: Connector, { settings, workspace }: LaunchContext): (path: string) => boolean {
  return (path) => server.trustWorkspace || !cellsCanWrite(path, settings, workspace)
}

/** The arguments that may name code: scripts, those in a shell's command too, and a package runner's folders. */
function codeIn(program: string, args: string[]): string[] {
  const words = args.flatMap((arg, index) => (/^-\w*c$/.test(args[index - 1] ?? '') ? arg.split(/[\s"';&|]+/) : arg))
  const parts = words.flatMap((word) => /^(--[\w-]+)=(.*)/.exec(word)?.slice(1) ?? word)
  const isRunner = [program, ...words].some((word) => packageRunner.test(word))
  return parts.filter((part, index) => script.test(part) || (isRunner && folderOfCode.test(parts[index - 1] ?? '')))
}

/** npx and uv look for code in the folder where they start, and in each one above it. */
export function upFrom(folder: string): string[] {
  return folder === '/' ? [] : [folder, ...upFrom(dirname(folder))]
}

function variablesOf({ settings, workspace }: LaunchContext): Environment {
  return { ...settings.env, workspaceFolder: workspace }
}

function resolveValues(
  given: Record<string, string> = {},
  { server }: Connector,
  context: LaunchContext,
): Record<string, string> {
  const { secrets } = context
  const entries = Object.entries(given).map(([name, text]) => {
    const value = expandSecrets(text, variablesOf(context), secrets)
    const key = value.replace(/^(Bearer|Basic|token) +/i, '')
    // The broker masks whatever it is asked to resolve.
    if (server.masked?.includes(name) || (secretName.test(name) && key.length >= shortestGuessedSecret))
      secrets.resolve(key)
    return [name, value]
  })
  return Object.fromEntries(entries)
}

function requireProgram(name: string, folders: string[]): string {
  const found = findProgram(name, folders)
  if (found) return found
  const remedy = /\s/.test(name) ? 'Put its arguments in "args".' : 'Install it, or give its full path.'
  throw new HostError('unavailable', `The program "${name}" is not on PATH. ${remedy}`)
}
