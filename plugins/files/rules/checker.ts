import { dirname, extname } from 'node:path'
import { escapeGlob } from '#lib/glob'
import type { Assessment, Call } from '#sdk'
import { requireWriter } from '../contract.ts'
import { refusal } from '../disk/failures.ts'
import type { Access, Admitted } from './path-rules.ts'

/** Work that follows its guard this closely has waited for nobody, and need not look for links again. */
const noWaitMilliseconds = 1

/** To `list` is to show only names, and to `search` is to read all that a folder holds. */
export type Use = Access | 'list' | 'search'

export interface Checked<Rules> {
  target: Admitted
  rules: Rules
}

/** Every use of a file passes here twice: for the guard, and again when the work is done. */
export abstract class Checker<Rules> {
  /** What the rules, and perhaps a person, were shown for each path of a call. */
  readonly #assessed = new WeakMap<Call, Map<string, Checked<Rules> & { at: number }>>()

  async assess(call: Call, given: string, use: Use, known?: Rules): Promise<Assessment> {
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
  async admit(call: Call, given: string, use: Use, known?: Rules): Promise<Checked<Rules>> {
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

  /** Resolves a caller's path, or throws the reason why it is refused. */
  protected abstract find(call: Call, given: string, use: Use, known?: Rules): Promise<Checked<Rules>>

  #check(call: Call, given: string, use: Use, known?: Rules): Promise<Checked<Rules>> {
    if (use === 'write') requireWriter(call)
    return this.find(call, given, use, known)
  }
}

/** No method is a way round the rules of `read_file` and `write_file`. Its own are the dispatcher's to apply. */
export function holdToFileRules({ isDenied, isDeniedTo }: Call, { name, path }: Admitted, access: Access): void {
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
