import { execFile } from 'node:child_process'
import { writeFile } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { secretFolders, secretNames, templateNames } from 'labhost/plugins/files/contract'
import { follow } from '#lib/links'
import { type Environment, type Settings, trustedProgram } from '#sdk'
import { smallFile } from './checkout.ts'
import { isWithinCellsReach } from './trust.ts'

/** Those of the user's settings that decide what a commit holds. The rest may hold tokens, so they stay outside. */
const carried = [
  'user\\.(name|email)',
  'core\\.(autocrlf|eol|safecrlf|quotepath|excludesfile)',
  'init\\.defaultbranch|pull\\.(rebase|ff)|push\\.default|merge\\.(ff|conflictstyle)',
  'filter\\.lfs\\.(clean|smudge|process|required)',
]

/** Git gives up on a file that it cannot read, so it has to pass over those that the sandbox hides or has set aside. */
const ignored = [
  ...[...secretNames, ...secretFolders, '*.held'].map((name) => `**/${name}`),
  ...templateNames.map((name) => `!${name}`),
]

/** Writes Git's defaults for one sandbox, and returns the variable that names them. */
export async function gitDefaults(scratch: string, settings: Settings, workspace: string): Promise<Environment> {
  const [config, ignore] = [join(scratch, 'gitconfig'), join(scratch, 'gitignore')]
  const { 'core.excludesfile': named, ...own } = await usersSettings(settings)
  const home = settings.env.HOME ?? homedir()
  const usersIgnore =
    named?.replace(/^~(?=\/)/, home) ?? join(settings.env.XDG_CONFIG_HOME ?? `${home}/.config`, 'git/ignore')
  const isUsersOwn = !settings.team && !isWithinCellsReach(usersIgnore, settings, workspace)
  // The user's other worktrees are out of sight, and would seem to have been deleted.
  const all = { ...own, 'core.excludesFile': ignore, 'gc.worktreePruneExpire': 'never' }
  await writeFile(config, Object.entries(all).map(asConfig).join(''))
  await writeFile(ignore, [...ignored, isUsersOwn ? smallFile(follow(usersIgnore)?.real ?? '') : ''].join('\n'))
  return { GIT_CONFIG_SYSTEM: config }
}

async function usersSettings(settings: Settings): Promise<Record<string, string>> {
  const git = !settings.team && trustedProgram('git', settings)
  if (!git) return {}
  const args = ['config', '--global', '--includes', '--get-regexp', `^(${carried.join('|')})$`]
  const listing = await promisify(execFile)(git, args, { cwd: '/', env: settings.env, timeout: 5000 }).catch(() => null)
  return Object.fromEntries(
    [...(listing?.stdout ?? '').matchAll(/^(\S+) (.*)$/gm)].map(([, name, value]) => [name, value]),
  )
}

function asConfig([name, value]: [string, string]): string {
  const last = name.lastIndexOf('.')
  return `[${name.slice(0, last)}]\n${name.slice(last + 1)} = "${value.replace(/["\\]/g, '\\$&')}"\n`
}
