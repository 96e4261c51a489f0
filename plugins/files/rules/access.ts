import { dirname, extname } from 'node:path'
import { LRUCache } from 'lru-cache'
import { escapeGlob } from '#lib/glob'
import { isWithin } from '#lib/paths'
import { type Assessment, type Call, HostError, messageOf, type Settings } from '#sdk'
import { Budget, OverBudget, type ScanLimits } from '../budget.ts'
import { requireWriter } from '../contract.ts'
import { refusal } from '../disk/failures.ts'
import { Aliases } from './aliases.ts'
import { type Access, type Admitted, PathRules, privatePathsIn } from './path-rules.ts'
import { SecretSearch } from './secret-paths.ts'
import { TreeIndex } from './tree-index.ts'

const treesRemembered = 64
/** Work that follows its guard this closely has waited for nobody, and need not look for links again. */
const noWaitMilliseconds = 1

/** To `list` is to show only names, and to `search` is to read all that a folder holds. */
type Use = Access | 'list' | 'search'

interface Checked {
  target: Admitted
  rules: PathRules
}

/** Every use of a file passes here twice: for the guard, and again when the work is done. */
export class AccessChecker {
  readonly #settings: Settings
  readonly #limits: ScanLimits
  readonly #indexes: LRUCache<string, TreeIndex>
  readonly #mounts: LRUCache<string, SecretSearch>
  /** What the rules, and perhaps a person, were shown for each path of a call. */
  readonly #assessed = new WeakMap<Call, Map<string, Checked & { at: number }>>()

  constructor(settings: Settings, limits: ScanLimits) {
    this.#settings = settings
    this.#limits = limits
    const skip = [...settings.privatePaths, ...settings.unsearched]
    this.#mounts = new LRUCache({
      max: treesRemembered,
      memoMethod: (root) => new SecretSearch(root, (folder) => !skip.includes(`${root}/${folder}`)),
    })
    this.#indexes = new LRUCache({
      max: treesRemembered,
      memoMethod(workspace) {
        const hidden = privatePathsIn(settings, workspace)
        return new TreeIndex(workspace, (folder) => !hidden.includes(`${workspace}/${folder}`))
      },
    })
  }

  rules(call: Call): Promise<PathRules> {
    const { workspace } = call.session
    return this.#searching(call, async (budget) => {
      const tree = await this.#indexes.memo(workspace).refresh(budget)
      return new PathRules(this.#settings, call, tree, await Aliases.of(workspace, tree.links, budget))
    })
  }

  async assess(call: Call, given: string, use: Use, known?: PathRules): Promise<Assessment> {
    const { target, rules } = await this.#check(call, given, use, known)
    const assessed = this.#assessed.get(call) ?? new Map()
    this.#assessed.set(call, assessed.set(given, { target, rules, at: performance.now() }))
    const { name, spelling } = target
    const takesFolder = use === 'list' || use === 'search'
    const names = [name, spelling, given, target.path]
    return {
      target: name,
      // With its slash, a folder is covered by a rule about what it holds.
      aliases: [...new Set(takesFolder ? names.flatMap((each) => [each, `${each}/`]) : names)],
      patterns: takesFolder ? patternsForFolder(name) : patternsForFile(name),
      needsPerson: whyAPerson(target, use),
    }
  }

  /** The check that comes right before the work, perhaps minutes after the guard's. */
  async admit(call: Call, given: string, use: Use, known?: PathRules): Promise<Checked> {
    const assessed = this.#assessed.get(call)?.get(given)
    const isRecent = assessed && performance.now() - assessed.at < noWaitMilliseconds
    const checked = await this.#check(call, given, use, isRecent ? assessed.rules : known)
    const { target } = checked
    if (assessed && assessed.target.path !== target.path)
      throw refusal('conflict', given, 'no longer leads to the file that was allowed. Make the call again.')
    if (target.sensitiveAs && use !== 'list' && !assessed?.target.sensitiveAs)
      throw refusal('denied', given, 'may hold credentials, and no person was asked to allow its use.')
    if (target.isAutorun && !assessed?.target.isAutorun)
      throw refusal('denied', given, 'would be run outside the sandbox, and no person was asked to allow the change.')
    return checked
  }

  async #check(call: Call, given: string, use: Use, known?: PathRules): Promise<Checked> {
    const access = use === 'write' ? 'write' : 'read'
    if (access === 'write') requireWriter(call)
    const rules = known ?? (await this.rules(call))
    const target = rules.admit(given, access)
    if (use !== 'list') holdToFileRules(call, target, access)
    const roots = call.mounts
      .flatMap(({ path }) => (this.#settings.unsearched.includes(path) ? [] : path))
      .filter((root) => (isWithin(target.path, root) || isWithin(root, target.path)) && !rules.mountAliases.has(root))
    if (roots.length === 0 || isWithin(target.path, rules.workspace)) return { target, rules }
    for (const root of roots) {
      const { aliases } = await this.#searching(call, (budget) => this.#mounts.memo(root).run(budget))
      rules.mountAliases.set(root, aliases)
    }
    return { target: rules.admit(given, access), rules }
  }

  async #searching<Found>({ signal }: Call, search: (budget: Budget) => Promise<Found>): Promise<Found> {
    try {
      return await search(new Budget(this.#limits, signal))
    } catch (error) {
      signal.throwIfAborted()
      const remedy =
        error instanceof OverBudget
          ? 'raise that limit, or keep large data out of the workspace, --mount it and list it under "unsearched"'
          : 'make that folder readable, or move it out of the workspace'
      throw new HostError(
        'denied',
        `No file can be used, because the check for links to secrets failed: ${messageOf(error)}. An operator can ${remedy}.`,
      )
    }
  }
}

/** No method is a way round the rules of `read_file` and `write_file`. Its own are the dispatcher's to apply. */
function holdToFileRules({ isDenied, isDeniedTo }: Call, { name, path }: Admitted, access: Access): void {
  if (isDeniedTo(`${access}_file`, name, path) && !isDenied(name, path))
    throw refusal('denied', name, `is denied to ${access}_file by a rule, and so to every method.`)
}

function whyAPerson({ name, sensitiveAs, isAutorun }: Admitted, use: Use): string | undefined {
  if (isAutorun) return `Other programs would run "${name}" outside the sandbox.`
  return sensitiveAs && use !== 'list' ? `"${sensitiveAs}" may hold credentials.` : undefined
}

function patternsForFolder(name: string): string[] {
  return name === '.' ? ['*'] : [`${escapeGlob(name)}/*`]
}

function patternsForFile(name: string): string[] {
  const folder = dirname(name) === '.' ? '' : `${escapeGlob(dirname(name))}/`
  return [...new Set([`${folder}*${escapeGlob(extname(name))}`, `${folder}*`])]
}
