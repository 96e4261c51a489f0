// Where the user's own pip, uv and conda get packages. Their files are read here, since no sandbox is shown them.

import { homedir } from 'node:os'
import { join } from 'node:path'
import { parse as parseYaml } from 'yaml'
import { orElse } from '#lib/or-else'
import { cellsCanWrite, type Environment, type Settings, z } from '#sdk'
import type { Options } from '../options.ts'
import { systemFile } from '../system-file.ts'

export interface PackageSources {
  /** The main one is first. None, if only `find_links` may be used. */
  indexes: string[]
  find_links: string[]
  /** Names or URLs, best first. */
  channels: string[]
  /** Where a channel that has only a name is. */
  channel_alias: string
}

const CondaConfig = z.object({ channels: z.array(z.string()).nullish(), channel_alias: z.string().nullish() })

export function packageSources(settings: Settings, options: Pick<Options, 'env' | 'passEnv'>): PackageSources {
  const env: Environment = { ...settings.env, ...options.env }
  const home = env.HOME ?? homedir()
  const config = env.XDG_CONFIG_HOME ?? join(home, '.config')
  const read = (...files: (string | undefined)[]): string[] =>
    files.flatMap((file) => (file && !cellsCanWrite(file, settings) && systemFile(file)) || [])
  // A package's build runs its own code, which gets a password only by the operator's word.
  const variables = (...names: string[]): string[][] =>
    names.map((name) => {
      const isGiven = options.passEnv.includes(name) || name in options.env
      return wordsOf(env[name]).map((word) => (isGiven ? word : withoutLogin(word)))
    })

  const pip = read(env.PIP_CONFIG_FILE, join(config, 'pip/pip.conf'), join(home, '.pip/pip.conf'), '/etc/pip.conf')
  const uv = read(env.UV_CONFIG_FILE, join(config, 'uv/uv.toml'), '/etc/uv/uv.toml')
  const uvTables = uv.flatMap((text) => text.split(/^(?=\[)/m)).filter((table) => table.startsWith('[[index]]'))
  const uvIndexes = (isDefault: boolean): string[] =>
    uvTables.flatMap((table) => (/^default\s*=\s*true/m.test(table) === isDefault ? valuesOf('url', [table]) : []))
  const [main = 'https://pypi.org/simple'] = firstOf([
    ...variables('UV_DEFAULT_INDEX', 'UV_INDEX_URL', 'PIP_INDEX_URL'),
    uvIndexes(true),
    valuesOf('index[-_]url', [...uv, ...pip]),
  ])
  const extra = firstOf([
    ...variables('UV_INDEX', 'UV_EXTRA_INDEX_URL', 'PIP_EXTRA_INDEX_URL'),
    uvIndexes(false),
    valuesOf('extra[-_]index[-_]url', [...uv, ...pip]),
  ])

  const conda = read(env.CONDARC, env.MAMBARC, join(home, '.mambarc'), join(home, '.condarc'))
    .concat(read(join(config, 'conda/.condarc'), '/etc/conda/.condarc'))
    .flatMap((text) => orElse(() => CondaConfig.parse(parseYaml(text))) ?? [])
  const [alias = 'https://conda.anaconda.org'] = firstOf([
    ...variables('CONDA_CHANNEL_ALIAS', 'MAMBA_CHANNEL_ALIAS'),
    conda.flatMap(({ channel_alias }) => channel_alias ?? []).map(withoutLogin),
  ])
  const channels = firstOf([
    ...variables('CONDA_CHANNELS', 'MAMBA_CHANNELS'),
    conda.flatMap((each) => each.channels ?? []).map(withoutLogin),
    ['conda-forge'],
  ])
  return {
    indexes: /^(1|true|yes|on)$/i.test(env.PIP_NO_INDEX ?? '') ? [] : [main, ...extra],
    find_links: firstOf([...variables('PIP_FIND_LINKS'), valuesOf('find[-_]links', pip)]),
    channels: [...new Set(channels)],
    channel_alias: alias,
  }
}

export const packageVariable = /^(PIP|UV|CONDA|MAMBA)_/

/** Those that tell a package manager how to work. */
export function packageVariables(env: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => packageVariable.test(name)))
}

/** Conda servers take a token in the path, too. */
export function withoutLogin(url: string): string {
  return url.replace(/:\/\/[^\s/]*@/, '://').replace(/\/t\/[\w-]{16,}(?=\/|$)/, '')
}

/** A key's value goes on over indented lines, in INI and TOML alike. */
function valuesOf(key: string, texts: string[]): string[] {
  const setting = new RegExp(String.raw`^${key}\s*[=:](.*(?:\r?\n[ \t]+.*)*)`, 'm')
  return firstOf(texts.map((text) => wordsOf(setting.exec(text)?.[1]?.replace(/\s#.*/g, '')))).map(withoutLogin)
}

function wordsOf(text = ''): string[] {
  return text.split(/[\s,"'[\]]+/).filter(Boolean)
}

function firstOf(lists: string[][]): string[] {
  return lists.find((list) => list.length > 0) ?? []
}
