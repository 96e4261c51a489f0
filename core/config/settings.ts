import { existsSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import envPaths from 'env-paths'
import type { z } from 'zod'
import { isWithin, realPath } from '#lib/paths'
import { describeIssues } from '#lib/wording'
import { ConfigError } from '../../sdk/errors.ts'
import type { Environment, Mount, Settings } from '../../sdk/settings.ts'
import type { ConfiguredRule } from '../policy/rules.ts'
import { codePaths } from './code-paths.ts'
import {
  ConfigSchema,
  Durability,
  LogFormat,
  LogLevel,
  type ParsedConfig,
  SandboxMode,
  UnattendedApproval,
} from './schema.ts'

/** How the host was started. */
export interface Launch {
  /** What command-line flags set. These beat variables, which beat the config. */
  overrides?: Partial<Pick<ParsedConfig, 'dataDir' | 'workspace' | 'flags' | 'port' | 'mounts'>>
  env?: Environment
  /** Relative paths in the config start from this file's folder. */
  configFile?: string | null
  /** A server has no working folder of its own, so by default each session gets one. */
  serving?: boolean
  /** Someone will answer approvals, so an ask waits. Default: only when serving. */
  attended?: boolean
  /** The cells are a person's own file, so they may run without a sandbox. */
  ownCode?: boolean
  /** The files that loading the config ran. */
  codeFiles?: readonly string[]
  /** Files that no call or cell may see, beside the host's own. */
  privateFiles?: readonly string[]
  /** Rules from elsewhere, which may name methods that this host lacks. */
  standingRules?: readonly ConfiguredRule[]
  /** How other processes name this one when it holds a session. */
  label?: string
  /** The surface that the audit records for this program's own calls. Default: `api`. */
  surface?: string
  /** Takes each line of the log, in place of stderr. */
  log?: (line: string) => void
}

export function userFolders(): { data: string; config: string; cache: string } {
  return envPaths('labhost', { suffix: '' })
}

export function parseConfig(config: unknown, file?: string | null): ParsedConfig {
  const parsed = ConfigSchema.safeParse(config)
  if (parsed.success) return parsed.data
  const known = Object.keys(ConfigSchema.shape)
  throw new ConfigError(`${file ?? 'Config'}: ${describeIssues(parsed.error, config, { noun: 'setting', known })}`)
}

export function resolveSettings(config: ParsedConfig, launch: Launch): Settings {
  const { overrides = {}, env = process.env, configFile = null, serving = false } = launch
  const configFolder = configFile ? dirname(configFile) : '.'
  const folder = (key: 'dataDir' | 'workspace', variable: string): string | undefined =>
    toPath(overrides[key] || env[variable], '.') ?? toPath(config[key], configFolder)

  const dataDir = realPath(folder('dataDir', 'LABHOST_DATA_DIR') ?? userFolders().data)
  const cacheDir = realPath(toPath(config.cacheDir, configFolder) ?? userFolders().cache)
  const team = config.team !== undefined
  const workspace = folder('workspace', 'LABHOST_WORKSPACE') ?? (serving || team ? null : workingFolder())
  const mounts = overrides.mounts ?? commaList(env.LABHOST_MOUNTS)
  const sandbox = choice(SandboxMode, env, 'LABHOST_SANDBOX') ?? config.sandbox
  if (team && sandbox === 'off')
    throw new ConfigError('Team mode needs the sandbox, to keep users apart. Do not turn it off.')
  if (team && workspace)
    throw new ConfigError('In team mode each session has a workspace of its own. Share data with --mount instead.')
  const secrets = Object.entries(config.secrets).map(
    ([name, source]) => [name, { ...source, file: toPath(source.file, configFolder) }] as const,
  )

  const secretFiles = [...secrets.flatMap(([, { file }]) => file ?? []), ...(launch.privateFiles ?? [])]
  const worked = workspace ? [dataDir, realPath(workspace)] : [dataDir]
  return {
    dataDir,
    cacheDir,
    durability: choice(Durability, env, 'LABHOST_DURABILITY') ?? config.durability,
    workspace,
    serving,
    port: overrides.port ?? config.port,
    flags: new Set(overrides.flags ?? commaList(env.LABHOST_FLAGS) ?? config.flags),
    limits: config.limits,
    log: logSettings(config, env),
    retention: config.retention,
    configFile,
    codePaths: [...codePaths(configFile, launch.codeFiles ?? [], worked), cacheDir].map(realPath),
    privatePaths: [dataDir, userFolders().config, ...secretFiles].map(realPath),
    mounts: (mounts ?? config.mounts).map((mount) => toMount(mount, mounts ? '.' : configFolder, dataDir)),
    unsearched: config.unsearched.flatMap((path) => toPath(path, configFolder) ?? []).map(realPath),
    sandbox: team ? 'required' : sandbox,
    egress: config.egress,
    secrets: Object.fromEntries(secrets),
    team,
    publicOrigins: config.publicOrigins,
    attended: launch.attended ?? serving,
    ownCode: launch.ownCode ?? false,
    unattendedApproval: choice(UnattendedApproval, env, 'LABHOST_UNATTENDED_APPROVAL') ?? config.unattendedApproval,
    env,
  }
}

export function logSettings({ log }: ParsedConfig, env: Environment): Settings['log'] {
  return {
    format: choice(LogFormat, env, 'LABHOST_LOG_FORMAT') ?? log.format,
    level: choice(LogLevel, env, 'LABHOST_LOG_LEVEL') ?? log.level,
  }
}

function choice<Schema extends z.ZodEnum>(
  schema: Schema,
  env: Environment,
  variable: string,
): z.output<Schema> | undefined {
  const text = env[variable]?.trim().toLowerCase()
  const parsed = text ? schema.safeParse(text) : undefined
  if (parsed?.success === false)
    throw new ConfigError(`${variable} is "${text}". It must be one of: ${schema.options.join(', ')}.`)
  return parsed?.data
}

function toMount(text: string, base: string, dataDir: string): Mount {
  const given = toPath(text.replace(/:r[ow]$/i, ''), base) ?? ''
  if (!existsSync(given))
    throw new ConfigError(`Cannot mount ${given}: it does not exist. A mount is PATH, or PATH:rw.`)
  const path = realpathSync(given)
  if (path === '/' || isWithin(path, dataDir))
    throw new ConfigError(`Cannot mount ${given}: it is ${path === '/' ? 'the whole machine' : 'in the data folder'}.`)
  return { path, given, writable: /:rw$/i.test(text) }
}

export function commaList(text: string | undefined): string[] | undefined {
  return text
    ? text
        .split(',')
        .map((item) => item.trim())
        .filter(Boolean)
    : undefined
}

/** No shell expands `~` in a config file or in an editor's list of variables. */
function toPath(path: string | undefined, base: string): string | undefined {
  return path ? resolve(base, path.replace(/^~(?=\/|$)/, homedir())) : undefined
}

/** Editors start their tools in `/` or at home, and neither should be open to an agent. */
function workingFolder(): string {
  const folder = process.cwd()
  return folder === '/' || folder === realPath(homedir()) ? join(homedir(), 'labhost') : folder
}
