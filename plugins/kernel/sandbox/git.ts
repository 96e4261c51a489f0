import { execFile } from 'node:child_process'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { type Environment, type Settings, trustedProgram } from 'labhost'
import { secretFolders, secretNames, templateNames } from 'labhost/plugins/files/contract'

const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`

/** Git gives up on a file that it cannot read, so it has to pass over those that the sandbox hides or has set aside. */
const ignored = [
  ...[...secretNames, ...secretFolders, '*.held'].map((name) => `**/${name}`),
  ...templateNames.map((name) => `!${name}`),
]

/** The user's name and address, as lines of a config. The rest of theirs may hold tokens, so it stays outside. */
export async function gitIdentity(settings: Settings): Promise<string[]> {
  const git = !settings.team && trustedProgram('git', settings)
  if (!git) return []
  const args = ['config', '--global', '--includes', '--get-regexp', '^user\\.(name|email)$']
  const { stdout } = await promisify(execFile)(git, args, { cwd: '/', env: settings.env, timeout: 5000 }).catch(() => ({
    stdout: '',
  }))
  return [...stdout.matchAll(/^user\.(\w+) (.*)$/gm)].map(([, key, value = '']) => `${key} = ${quoted(value)}`)
}

/** Writes Git's defaults for one sandbox, and returns the variable that names them. */
export async function gitDefaults(scratch: string, identity: readonly string[]): Promise<Environment> {
  const [config, ignore] = [join(scratch, 'gitconfig'), join(scratch, 'gitignore')]
  const lines = ['[core]', `excludesFile = ${quoted(ignore)}`, '[user]', ...identity]
  await Promise.all([writeFile(config, `${lines.join('\n')}\n`), writeFile(ignore, `${ignored.join('\n')}\n`)])
  return { GIT_CONFIG_SYSTEM: config }
}
