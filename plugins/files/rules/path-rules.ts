import { homedir } from 'node:os'
import { basename, isAbsolute, resolve } from 'node:path'
import { isWithin } from '#lib/paths'
import type { Call, Settings } from '#sdk'
import { beginsRepository, gitPathsAbove } from '../autorun/git.ts'
import { type AutorunPath, autorunPaths, isInert } from '../autorun/paths.ts'
import type { ResolvedPath } from '../disk/disk.ts'
import { explaining, refusal } from '../disk/failures.ts'
import type { Aliases } from './aliases.ts'
import { foldCase, foldersHiddenFrom, isInTier, mayBeginTier, type Tier } from './names.ts'
import { below, resolveLinks } from './paths.ts'
import type { Tree } from './tree-index.ts'

export type Access = 'read' | 'write'

/** What is `sensitive` is listed, but read only once a person has approved. */
type Visibility = 'open' | 'sensitive' | 'hidden'
type Classify = (folder: string, name: string) => Visibility

export interface Admitted extends ResolvedPath {
  /** The caller's own spelling, tidied, but with its links left in. */
  spelling: string
  /** The name for which a person must approve its use. */
  sensitiveAs: string | undefined
  /** It is to be written, and another program would run it. */
  isAutorun: boolean
}

export const denials = {
  secret: (how: string): string =>
    `is a secret path${how}, which no rule can open. An operator can grant a secret through "secrets" in the config.`,
  readOnly: 'is in a read-only mount. An operator can mount it as PATH:rw.',
  code: 'is part of what the host runs, so no call may change it. An operator can edit it directly.',
}

export function requireName(given: string, access: Access): void {
  if (given === '' || given.includes('\0')) throw refusal('invalid_input', given, 'is empty or holds a NUL character.')
  if (access === 'write' && given.endsWith('/')) throw refusal('invalid_input', given, 'names a folder, not a file.')
}

/** The host's private paths, apart from a data folder that holds this very workspace. */
export function privatePathsIn({ privatePaths, dataDir }: Settings, workspace: string): readonly string[] {
  return workspace.startsWith(`${dataDir}/`) ? privatePaths.filter((path) => path !== dataDir) : privatePaths
}

/** What one session may touch, given the links that its workspace held a moment ago. */
export class PathRules {
  /** By mount. A mount is searched only once a path has led into it. */
  readonly mountAliases = new Map<string, Aliases>()
  readonly workspace: string
  readonly tree: Tree
  readonly #settings: Settings
  readonly #aliases: Aliases
  readonly #call: Call
  /** Outermost first. */
  readonly #roots: { path: string; writable: boolean }[]
  #autorun: AutorunPath[] | undefined
  readonly #private: { inWorkspace: string[]; elsewhere: string[] }

  constructor(settings: Settings, call: Call, tree: Tree, aliases: Aliases) {
    const { workspace } = call.session
    this.#call = call
    this.workspace = workspace
    this.tree = tree
    this.#settings = settings
    this.#aliases = aliases
    this.#roots = [...call.mounts, { path: workspace, writable: true }].sort((a, b) => a.path.length - b.path.length)
    this.#private = {
      inWorkspace: [
        ...privatePathsIn(settings, workspace),
        ...foldersHiddenFrom(call.frame).map((name) => `${workspace}/${name}`),
      ].map(foldCase),
      elsewhere: settings.privatePaths.map(foldCase),
    }
  }

  /** Resolves a caller's path, or throws the reason why it is refused. */
  admit(given: string, access: Access): Admitted {
    requireName(given, access)
    const expanded = given.replace(/^~(?=\/|$)/, homedir)
    const absolute = isAbsolute(expanded) ? expanded : `${this.workspace}/${expanded}`
    const spelled = this.#withRealMount(resolve(absolute))
    const path = explaining(given, () => resolveLinks(absolute))
    const nameIn = (tier: Tier): string | undefined => this.#nameIn(tier, spelled) ?? this.#nameIn(tier, path)
    const deny = (reason: string): never => {
      throw refusal('denied', given, reason)
    }

    if (this.#isPrivate(path)) deny("is among the host's private files, which no call may see.")
    const target = this.locate(path) ?? deny(outside(access))
    const secretAs = nameIn('secret')
    if (secretAs !== undefined) {
      const how = foldCase(secretAs) === foldCase(given) ? '' : ` (it is also reached as "${secretAs}")`
      deny(denials.secret(how))
    }
    if (access === 'write') {
      if (!this.#roots.findLast((root) => isWithin(path, root.path))?.writable) deny(denials.readOnly)
      if (this.#isCode(path) || this.#isCode(spelled)) deny(denials.code)
    }
    const isAutorun = access === 'write' && (nameIn('autorun') !== undefined || this.#isRunByGit(target))
    return { ...target, spelling: this.nameOf(spelled), sensitiveAs: nameIn('sensitive'), isAutorun }
  }

  /** Undefined for a real path that lies outside the workspace and the mounts. */
  locate(path: string): ResolvedPath | undefined {
    // An inner root could itself be moved, by whoever can write in the outer one.
    const root = this.#roots.find((each) => isWithin(path, each.path))?.path
    return root === undefined ? undefined : { path, root, name: this.nameOf(path) }
  }

  nameOf(path: string): string {
    return isWithin(path, this.workspace) ? below(path, this.workspace) || '.' : path
  }

  /** Whether listings and searches leave out this real path. */
  hides(path: string): boolean {
    return this.#isSecret(path) || this.isDenied(path)
  }

  /** Whether a rule keeps it from this call. */
  isDenied(path: string): boolean {
    const name = this.nameOf(path)
    return this.#call.isDenied(name, path) || this.#call.isDeniedTo('read_file', name, path)
  }

  /** For the many real paths of one scan. Each folder is judged in full, and a file only if its name could matter. */
  classifier(): Classify {
    const inFull = (path: string): Visibility =>
      this.#isSecret(path) ? 'hidden' : this.#nameIn('sensitive', path) === undefined ? 'open' : 'sensitive'
    const linked = [this.#aliases, ...this.mountAliases.values()].flatMap(({ targets }) => [...targets])
    const names = new Set([...Object.values(this.#private).flat(), ...linked].map((path) => foldCase(basename(path))))
    const folders = new Map<string, Visibility>()
    return (folder, name) => {
      const path = `${folder}/${name}`
      if (this.isDenied(path)) return 'hidden'
      const ofFolder = folders.get(folder) ?? folders.set(folder, inFull(folder)).get(folder)
      const folded = foldCase(name)
      return ofFolder === 'open' && !names.has(folded) && !mayBeginTier(folded) ? 'open' : inFull(path)
    }
  }

  /** The host's private paths under a folder. */
  privatePathsUnder(folder: string): string[] {
    return this.#settings.privatePaths.filter((path) => isWithin(path, folder))
  }

  #nameIn(tier: Tier, path: string): string | undefined {
    const root = isWithin(path, this.workspace)
      ? this.workspace
      : this.#roots.findLast((each) => isWithin(path, each.path))?.path
    if (root === undefined) return undefined
    return this.#aliases.nameInTier(tier, root, path) ?? this.mountAliases.get(root)?.nameInTier(tier, root, path)
  }

  #isSecret(path: string): boolean {
    return this.#isPrivate(path) || this.#nameIn('secret', path) !== undefined
  }

  #isPrivate(path: string): boolean {
    const folded = foldCase(path)
    const paths = this.#private[isWithin(path, this.workspace) ? 'inWorkspace' : 'elsewhere']
    return paths.some((each) => isWithin(folded, each))
  }

  #isCode(path: string): boolean {
    const names = [this.nameOf(path), ...this.#aliases.namesOf(path)]
    return (
      names.some((name) => isInTier('protected', name)) ||
      this.#settings.codePaths.some((each) => isWithin(foldCase(path), foldCase(each)))
    )
  }

  #isRunByGit({ path, root }: ResolvedPath): boolean {
    this.#autorun ??= autorunPaths(this.workspace, this.tree, this.#aliases)
    // A mount is not indexed, so only the repositories on the way to the file are known there.
    const paths = root === this.workspace ? this.#autorun : gitPathsAbove(path)
    const isAt = (run: AutorunPath): boolean =>
      run.kind === 'script' ? isWithin(foldCase(path), foldCase(run.path)) : foldCase(run.path) === foldCase(path)
    return !isInert(path) && (paths.some(isAt) || beginsRepository(path))
  }

  #withRealMount(path: string): string {
    const mount = this.#call.mounts.find(({ given }) => isWithin(path, given))
    return mount && !isWithin(path, this.workspace) ? mount.path + path.slice(mount.given.length) : path
  }
}

function outside(access: Access): string {
  return `leads outside the workspace. Ask for it with request_mount, or an operator can open a folder with --mount PATH${access === 'write' ? ':rw' : ''}.`
}
