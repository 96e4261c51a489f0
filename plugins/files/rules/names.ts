import { basename, dirname } from 'node:path'
import type { Frame } from '#sdk'

const words = (text: string): readonly string[] => text.split(' ')

/** Globs, in which only `*` is special. A file or folder with such a name, in any case, is secret. */
export const secretNames: readonly string[] = [
  ...words('.env *.env .env.* *.pem *.key *.p12 *.pfx id_rsa id_dsa id_ecdsa id_ed25519'),
  ...words('.netrc .pgpass .git-credentials .npmrc .pypirc .htpasswd'),
]

/** Projects commit these to show which variables they need. */
export const templateNames = words('.env.example .env.sample .env.template')

/** Secret at any depth, with all that they hold. */
export const secretFolders = words('.ssh .aws .gnupg .docker .kube .azure .config/gcloud .config/gh')

/** Often credentials, but not always, so a person decides. */
export const sensitiveNames: readonly string[] = [
  ...words('credentials credentials.json service-account.json service_account.json'),
  ...words('known_hosts authorized_keys token.json access-token'),
]

/** Folders at the top of a workspace that tell the host what to run. They can be read, but not written. */
export const protectedFolders = words('.labhost .agents/skills')

/** Editors, shells, agents and interpreters run these unasked, or what they name, with all of the user's rights. */
export const autorunNames: readonly string[] = [
  ...words('.envrc mise.toml .mise.toml .bashrc .bash_profile .profile .zshrc .zshenv .zprofile'),
  ...words('.gitconfig .hg/hgrc .rprofile .renviron .pdbrc .gdbinit .exrc .nvim.lua .dir-locals.el'),
  ...words('.vscode/tasks.json .vscode/settings.json .vscode/launch.json .vscode/mcp.json *.code-workspace'),
  ...words('.devcontainer.json .devcontainer/devcontainer.json .zed/settings.json .zed/tasks.json'),
  ...words('.idea/workspace.xml .idea/watchertasks.xml .idea/runconfigurations'),
  ...words('.mcp.json .cursor/mcp.json .cursor/hooks.json .codex/config.toml .gemini/settings.json'),
  ...words('.claude/settings.json .claude/settings.local.json .claude/hooks .claude/commands .claude/agents'),
]

/** A frame that may use only some skills could otherwise read the rest as files. */
export function foldersHiddenFrom({ policy }: Frame): string[] {
  return policy.allowlists.skills ? ['.agents/skills'] : []
}

/** The one spelling of all those that a file system which ignores case takes for the same name. */
export function foldCase(path: string): string {
  return /^[ -~]*$/.test(path) ? path.toLowerCase() : path.toLowerCase().toUpperCase().toLowerCase().normalize()
}

function anyOf(globs: readonly string[]): string {
  return `(?:${globs.map((glob) => glob.replaceAll('.', '\\.').replaceAll('*', '[^/]*')).join('|')})`
}

const twoPartNames = [...secretFolders, ...protectedFolders, ...autorunNames].filter((name) => name.includes('/'))
const firstHalves = twoPartNames.map(dirname)

const patterns = {
  secret: new RegExp(`(?:^|/)(?!${anyOf(templateNames)}(?:/|$))${anyOf([...secretNames, ...secretFolders])}(?:/|$)`),
  sensitive: new RegExp(`(?:^|/)${anyOf(sensitiveNames)}(?:/|$)`),
  protected: new RegExp(`^${anyOf(protectedFolders)}(?:/|$)`),
  autorun: new RegExp(`(?:^|/)${anyOf(autorunNames)}(?:/|$)`),
  /** One of these marks every folder that Git takes for a repository's. */
  git: /(?:^|\/)(?:\.git|head)$/,
}
/** For a sandbox on another machine. They are matched against a path below its root, in lower case. */
export const tierPatterns = { secret: patterns.secret.source, autorun: patterns.autorun.source }

const endsInFirstHalf = new RegExp(`(?:^|/)(${anyOf(firstHalves)})$`)
const lastParts = new RegExp(
  `^${anyOf([...secretNames, ...secretFolders, ...sensitiveNames].map((name) => basename(name)))}$`,
)

export type Tier = keyof typeof patterns
const tiers = Object.keys(patterns) as Tier[]

export function isInTier(tier: Tier, pathBelowRoot: string): boolean {
  return patterns[tier].test(foldCase(pathBelowRoot))
}

/** Judges by name alone. Give only the part below the workspace or mount: what lies above it does not count. */
export function isSecretPath(pathBelowRoot: string): boolean {
  return isInTier('secret', pathBelowRoot)
}

/** False if an entry of this folded name is secret or sensitive only where its folder is. */
export function mayBeginTier(name: string): boolean {
  return lastParts.test(name)
}

/** Whether this is a folder such as `.vscode`, in which some names are run. */
export function holdsAutorun(path: string): boolean {
  const start = `${foldCase(basename(path))}/`
  return autorunNames.some((name) => name.startsWith(start))
}

/** What a link with this path would pass on to its target: its tiers, or half a name, as `.config` is. */
export function marksOf(pathBelowRoot: string): string[] {
  const folded = foldCase(pathBelowRoot)
  const half = endsInFirstHalf.exec(folded)?.[1]
  return [...tiers.filter((tier) => patterns[tier].test(folded)), ...(half ? [half] : [])]
}
