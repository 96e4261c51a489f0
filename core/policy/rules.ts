import { z } from 'zod'
import { hasWildcard, matchesGlob } from '#lib/glob'
import { type Decision, decisions } from '../../sdk/method.ts'
import { type Rule, ruleScopes } from '../../sdk/rule.ts'

export const ConfiguredRule = z.strictObject({
  /** A glob: `*` matches any text, `?` one character, and a backslash escapes. */
  method: z.string().trim().min(1).max(200),
  /** A glob over the call's path, name, domain, database or command. */
  target: z.string().min(1).max(4096).default('*'),
  /** Any matching `deny` wins. Otherwise the most specific rule does. */
  decision: z.enum(decisions),
  /** Default: every project. */
  project: z.string().min(1).optional(),
})
export type ConfiguredRule = z.output<typeof ConfiguredRule>

/** What a call acts on, as rules see it. */
interface Subject {
  method: string
  target: string
  aliases?: readonly string[]
  compound?: boolean
}

/** The rule that decides a call, from those in scope. `rules` is oldest first. */
export function decidingRule(rules: readonly Rule[], subject: Subject): Rule | undefined {
  const matching = rules.filter((rule) => applies(rule, subject))
  return matching.find(({ decision }) => decision === 'deny') ?? matching.sort(bySpecificity).at(-1)
}

function applies({ method, target, decision }: Rule, subject: Subject): boolean {
  if (!matchesGlob(method, subject.method)) return false
  if (decision !== 'allow')
    return [subject.target, ...(subject.aliases ?? [])].some((name) => matchesGlob(target, name))
  // "pytest *" was not meant to cover "pytest; anything".
  if (subject.compound && target !== '*' && hasWildcard(target)) return false
  return matchesGlob(target, subject.target)
}

/** Sorting is stable, so the newer of two equals stays last. */
function bySpecificity(a: Rule, b: Rule): number {
  const rank = ({ method, target, scope }: Rule): number[] => [
    Number(!hasWildcard(method)),
    Number(target !== '*'),
    target.length,
    method.length,
    ruleScopes.indexOf(scope),
  ]
  const other = rank(b)
  return (
    rank(a)
      .map((value, index) => value - (other[index] ?? 0))
      .find(Boolean) ?? 0
  )
}

export function strictest(...given: Decision[]): Decision {
  return decisions.findLast((decision) => given.includes(decision)) ?? 'allow'
}
