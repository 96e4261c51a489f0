import { homedir } from 'node:os'
import { isAbsolute, resolve } from 'node:path'
import type { Call, Settings } from '#sdk'
import { beginsRepository, gitPlacesAbove } from '../autorun/git.ts'
import { type AutorunPlace, autorunPlaces, isInert } from '../autorun/places.ts'
import type { Place } from '../disk/disk.ts'
import { explaining, refusal } from '../disk/failures.ts'
import type { Aliases } from './aliases.ts'
import type { Survey } from './inventory.ts'
import { fold, foldersHiddenFrom, isInTier, type Tier } from './names.ts'
import { below, isWithin, resolveLinks } from './paths.ts'

export type Access = 'read' | 'write'

export interface Admitted extends Place {
  /** The caller's own spelling, tidied, but with its links left in. */
  spelling: string
  /** The name for which a person must approve its use. */
  sensitiveAs: string | undefined
  /** It is to be written, and another program would run it. */
  isAutorun: boolean
}

/** The host's private paths, apart from a data folder that holds this very workspace. */
export function privatePathsIn({ privatePaths, dataDir }: Settings, workspace: string): readonly string[] {
  return workspace.startsWith(`${dataDir}/`) ? privatePaths.filter((path) => path !== dataDir) : privatePaths
}

/** What one session may touch, given the links that its workspace held a moment ago. */
export class Boundary {
  /** By mount. A mount is searched only once a path has led into it. */
  readonly mountAliases = new Map<string, Aliases>()
  readonly workspace: string
  readonly survey: Survey
  readonly #settings: Settings
  readonly #aliases: Aliases
  readonly #mounts: Call['mounts']
  readonly #rules: Pick<Call, 'isDenied' | 'isDeniedTo'>
  /** Outermost first. */
  readonly #roots: { path: string; writable: boolean }[]
  #autorun: AutorunPlace[] | undefined
  readonly #private: { inWorkspace: string[]; elsewhere: string[] }

  constructor(
    settings: Settings,
    workspace: string,
    survey: Survey,
    aliases: Aliases,
    { isDenied, isDeniedTo, frame, mounts }: Call,
  ) {
    this.#rules = { isDenied, isDeniedTo }
    this.workspace = workspace
    this.survey = survey
    this.#settings = settings
    this.#aliases = aliases
    this.#mounts = mounts
    this.#roots = [...mounts, { path: workspace, writable: true }].sort((a, b) => a.path.length - b.path.length)
    this.#private = {
      inWorkspace: [
        ...privatePathsIn(settings, workspace),
        ...foldersHiddenFrom(frame).map((name) => `${workspace}/${name}`),
      ].map(fold),
      elsewhere: settings.privatePaths.map(fold),
    }
  }

  /** Resolves a caller's path, or throws the reason why it is refused. */
  admit(given: string, access: Access): Admitted {
    if (given === '' || given.includes('\0'))
      throw refusal('invalid_input', given, 'is empty or holds a NUL character.')
    if (access === 'write' && given.endsWith('/')) throw refusal('invalid_input', given, 'names a folder, not a file.')
    const expanded = given.replace(/^~(?=\/|$)/, homedir)
    const absolute = isAbsolute(expanded) ? expanded : `${this.workspace}/${expanded}`
    const spelled = this.#withRealMount(resolve(absolute))
    const path = explaining(given, () => resolveLinks(absolute))
    const nameIn = (tier: Tier): string | undefined => this.#nameIn(tier, spelled) ?? this.#nameIn(tier, path)
    const deny = (reason: string): never => {
      throw refusal('denied', given, reason)
    }

    if (this.#isPrivate(path)) deny("is among the host's private files, which no call may see.")
    const place = this.place(path) ?? deny(outside(access))
    const secretAs = nameIn('secret')
    if (secretAs !== undefined) {
      const how = fold(secretAs) === fold(given) ? '' : ` (it is also reached as "${secretAs}")`
      deny(
        `is a secret path${how}, which no rule can open. An operator can grant a secret through "secrets" in the config.`,
      )
    }
    if (access === 'write') {
      if (!this.#roots.findLast((root) => isWithin(root.path, path))?.writable)
        deny('is in a read-only mount. An operator can mount it as PATH:rw.')
      if (this.#isCode(path) || this.#isCode(spelled))
        deny('is part of what the host runs, so no call may change it. An operator can edit it directly.')
    }
    const isAutorun = access === 'write' && (nameIn('autorun') !== undefined || this.#isRunByGit(place))
    return { ...place, spelling: this.nameOf(spelled), sensitiveAs: nameIn('sensitive'), isAutorun }
  }

  /** Undefined for a real path that lies outside the workspace and the mounts. */
  place(path: string): Place | undefined {
    // An inner root could itself be moved, by whoever can write in the outer one.
    const root = this.#roots.find((each) => isWithin(each.path, path))?.path
    return root === undefined ? undefined : { path, root, name: this.nameOf(path) }
  }

  nameOf(path: string): string {
    return isWithin(this.workspace, path) ? below(this.workspace, path) || '.' : path
  }

  /** Whether listings and searches leave out this real path. */
  hides(path: string): boolean {
    return this.#isPrivate(path) || this.#nameIn('secret', path) !== undefined || this.isDenied(path)
  }

  /** Whether a rule keeps it from this call. */
  isDenied(path: string): boolean {
    const name = this.nameOf(path)
    return this.#rules.isDenied(name, path) || this.#rules.isDeniedTo('read_file', name, path)
  }

  isSensitive(path: string): boolean {
    return this.#nameIn('sensitive', path) !== undefined
  }

  /** The real paths at which a tier may begin, by a name of their own or a link's. */
  markedPaths(): string[] {
    return [...this.survey.marked.map((name) => `${this.workspace}/${name}`), ...this.#aliases.targets]
  }

  /** The host's private paths under a folder. */
  privatePathsUnder(folder: string): string[] {
    return this.#settings.privatePaths.filter((path) => isWithin(folder, path))
  }

  #nameIn(tier: Tier, path: string): string | undefined {
    const root = isWithin(this.workspace, path)
      ? this.workspace
      : this.#roots.findLast((each) => isWithin(each.path, path))?.path
    if (root === undefined) return undefined
    return this.#aliases.nameInTier(tier, root, path) ?? this.mountAliases.get(root)?.nameInTier(tier, root, path)
  }

  #isPrivate(path: string): boolean {
    const folded = fold(path)
    const paths = this.#private[isWithin(this.workspace, path) ? 'inWorkspace' : 'elsewhere']
    return paths.some((each) => isWithin(each, folded))
  }

  #isCode(path: string): boolean {
    const names = [this.nameOf(path), ...this.#aliases.namesOf(path)]
    return (
      names.some((name) => isInTier('protected', name)) ||
      this.#settings.codePaths.some((each) => isWithin(fold(each), fold(path)))
    )
  }

  #isRunByGit({ path, root }: Place): boolean {
    this.#autorun ??= autorunPlaces(this.workspace, this.survey, this.#aliases)
    // A mount is not surveyed, so only the repositories on the way to the file are known there.
    const places = root === this.workspace ? this.#autorun : gitPlacesAbove(path)
    const isAt = (place: AutorunPlace): boolean =>
      place.kind === 'script' ? isWithin(fold(place.path), fold(path)) : fold(place.path) === fold(path)
    return !isInert(path) && (places.some(isAt) || beginsRepository(path))
  }

  #withRealMount(path: string): string {
    const mount = this.#mounts.find(({ given }) => isWithin(given, path))
    return mount && !isWithin(this.workspace, path) ? mount.path + path.slice(mount.given.length) : path
  }
}

function outside(access: Access): string {
  return `leads outside the workspace. Ask for it with request_mount, or an operator can open a folder with --mount PATH${access === 'write' ? ':rw' : ''}.`
}
