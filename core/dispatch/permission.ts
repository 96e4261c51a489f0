import { maskSecrets } from '#lib/masking'
import { clip } from '#lib/wording'
import { type Decision, HostError, type Rule } from '#sdk'
import type { RuleBook } from '../policy/rule-book.ts'
import { decidingRule, strictest } from '../policy/rules.ts'
import { type AskParts, ask, type Question } from './ask.ts'
import type { CallState, Stage } from './call-state.ts'

export interface PermissionParts extends AskParts {
  rules: RuleBook
}

/** Applies the operator's rules, and waits for a person where they say to ask. */
export function permission(parts: PermissionParts): Stage {
  return (state, next) => {
    const { name, policy } = state.entry.method
    const { aliases, compound, needsPerson } = state.assessment
    const { caller } = state.call
    const ruleAmong = (rules: Rule[]): Rule | undefined =>
      rules.length > 0 ? decidingRule(rules, { method: name, target: state.target, aliases, compound }) : undefined
    const rule = ruleAmong(parts.rules.inScope(caller))
    state.decisionId = rule?.id ?? null

    const decision = rule?.decision ?? defaultFor(state)
    if (decision === 'deny') throw denial(state, state.target, rule)
    // Whoever views is the person who would be asked.
    if (caller.isViewing) return next()
    if (!((decision === 'ask' && !policy.follows) || needsPerson)) return next()
    function laterRule(): Rule | undefined {
      const later = ruleAmong(parts.rules.inScope(caller))
      return later?.decision === 'deny' || (later?.decision === 'allow' && !needsPerson) ? later : undefined
    }
    return ask(parts, state, {
      ...state.assessment,
      ...questionAbout(state, state.target),
      decidingRule: laterRule,
    }).then(next)
  }
}

/** What holds when no rule matches. */
export function defaultFor({ entry, childDecision }: CallState): Decision {
  return strictest(entry.method.policy.default, childDecision)
}

export function questionAbout(state: CallState, target: string): Question {
  return { method: state.request.method, target, subject: describe(state, target), remedy: howToAllow(state) }
}

export function denial(state: CallState, target: string, rule: Rule | undefined): HostError {
  const reason = rule ? byRule(rule) : `by default. ${howToAllow(state)}`
  return new HostError('denied', `${describe(state, target)} is denied ${reason}`)
}

function describe({ request: { method } }: CallState, target: string): string {
  return target ? `${method} (${clip(maskSecrets(target), 200)})` : method
}

function byRule({ id, method, target, created_by }: Rule): string {
  const remedy = created_by === null ? 'from "rules" in the config' : `with "labhost approvals forget ${id}"`
  return `by the rule ${JSON.stringify({ method, target: clip(target, 200) })}. An operator can remove it ${remedy}.`
}

function howToAllow({ request: { method } }: CallState): string {
  return `An operator can add { method: '${method}', decision: 'allow' } to "rules" in the config.`
}
