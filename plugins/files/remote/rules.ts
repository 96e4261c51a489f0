import { isAbsolute, resolve } from 'node:path'
import { isWithin } from '#lib/paths'
import type { Call, HostAccess } from '#sdk'
import { explain, refusal } from '../disk/failures.ts'
import { type Checked, Checker, holdToFileRules, type Use } from '../rules/checker.ts'
import { foldCase, foldersHiddenFrom, isInTier, type Tier } from '../rules/names.ts'
import { type Access, type Admitted, denials, requireName } from '../rules/path-rules.ts'
import { below } from '../rules/paths.ts'
import { locate, remotePathsOf, withDisk } from './disk.ts'

/** Git takes programs from a repository's hooks and settings. */
const inRepository = /(?:^|\/)\.git(?:\/|$)/

/** What one session may touch on its target, given where one path led a moment ago. */
export class RemoteRules {
  readonly given: string
  readonly #call: Call
  readonly #real: string
  readonly #hidden: string[]

  constructor(call: Call, given: string, { path, secrets }: { path: string; secrets: string[] }) {
    const { workspace } = remotePathsOf(call.session)
    this.given = given
    this.#call = call
    this.#real = path
    this.#hidden = [...secrets, ...foldersHiddenFrom(call.frame).map((name) => `${workspace}/${name}`)]
  }

  admit(access: Access): Admitted {
    const { workspace, mounts } = remotePathsOf(this.#call.session)
    const [path, spelled] = [this.#real, resolve(workspace, this.given)]
    const deny = (reason: string): never => {
      throw refusal('denied', this.given, reason)
    }
    const nameIn = (tier: Tier): string | undefined => this.#nameIn(tier, spelled) ?? this.#nameIn(tier, path)
    const place =
      locate(this.#call.session, path) ??
      deny('leads outside the workspace. An operator can list a folder under the "mounts" of the target.')
    if (this.#isSecret(path) || this.#isSecret(spelled)) deny(denials.secret(''))
    if (access === 'write') {
      const roots = [...mounts, { path: workspace, writable: true }].sort((a, b) => b.path.length - a.path.length)
      if (!roots.find((root) => isWithin(path, root.path))?.writable) deny(denials.readOnly)
      if (nameIn('protected') !== undefined) deny(denials.code)
    }
    const isAutorun = access === 'write' && (nameIn('autorun') !== undefined || inRepository.test(foldCase(path)))
    const names = { name: this.nameOf(path), spelling: this.nameOf(spelled) }
    return { ...place, ...names, sensitiveAs: nameIn('sensitive'), isAutorun }
  }

  nameOf(path: string): string {
    const { workspace } = remotePathsOf(this.#call.session)
    return isWithin(path, workspace) ? below(path, workspace) || '.' : path
  }

  /** Whether listings and searches leave out this real path. */
  hides(path: string): boolean {
    return this.#isSecret(path) || this.isDenied(path)
  }

  isDenied(path: string): boolean {
    const name = this.nameOf(path)
    return this.#call.isDenied(name, path) || this.#call.isDeniedTo('read_file', name, path)
  }

  isSensitive(path: string): boolean {
    return this.#nameIn('sensitive', path) !== undefined
  }

  #isSecret(path: string): boolean {
    return this.#nameIn('secret', path) !== undefined || this.#hidden.some((each) => isWithin(path, each))
  }

  #nameIn(tier: Tier, path: string): string | undefined {
    const [name, root] = [this.nameOf(path), locate(this.#call.session, path)?.root]
    const belowRoot = root && isAbsolute(name) ? below(path, root) : name
    return root && isInTier(tier, belowRoot) ? belowRoot : undefined
  }
}

export class RemoteChecker extends Checker<RemoteRules> {
  readonly #host: HostAccess

  constructor(host: HostAccess) {
    super()
    this.#host = host
  }

  protected async find(call: Call, given: string, use: Use, known?: RemoteRules): Promise<Checked<RemoteRules>> {
    const access = use === 'write' ? 'write' : 'read'
    requireName(given, access)
    const path = isAbsolute(given) ? given : `${remotePathsOf(call.session).workspace}/${given}`
    const look = async (): Promise<RemoteRules> =>
      new RemoteRules(call, given, await withDisk(this.#host, call.session, (disk) => disk.resolve(path)))
    const rules = known?.given === given ? known : await look().catch((error) => Promise.reject(explain(error, given)))
    const target = rules.admit(access)
    if (use !== 'list') holdToFileRules(call, target, access)
    return { target, rules }
  }
}
