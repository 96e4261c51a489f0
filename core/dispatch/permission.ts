import { maskSecrets } from '#lib/masking'
import { clip } from '#lib/wording'
import { HostError } from '../../sdk/errors.ts'
import type { Decision } from '../../sdk/method.ts'
import { decidingRule, type Rule, strictest } from '../policy/rules.ts'
import { ask, type Question } from './ask.ts'
import type { Flight, Stage } from './call-state.ts'

/** Applies the operator's rules, and waits for a person where they say to ask. */
export const permission: Stage = (flight, next) => {
  const { name, policy } = flight.entry.method
  const { aliases, compound, needsPerson } = flight.assessment
  const rules = flight.runtime.rules.inScope(flight.session)
  const rule =
    rules.length > 0 ? decidingRule(rules, { method: name, target: flight.target, aliases, compound }) : undefined
  flight.decisionId = rule?.id ?? null

  const decision = rule?.decision ?? defaultFor(flight)
  if (decision === 'deny') throw denial(flight, flight.target, rule)
  // Whoever views is the person who would be asked.
  if (flight.caller.isViewing) return next()
  if (!((decision === 'ask' && !policy.follows) || needsPerson)) return next()
  return ask(flight, { ...flight.assessment, ...questionAbout(flight, flight.target) }).then(next)
}

/** What holds when no rule matches. */
export function defaultFor({ entry, childDecision }: Flight): Decision {
  return strictest(entry.method.policy.default, childDecision)
}

export function questionAbout(flight: Flight, target: string): Question {
  return { method: flight.methodName, target, subject: describe(flight, target), remedy: howToAllow(flight) }
}

export function denial(flight: Flight, target: string, rule: Rule | undefined): HostError {
  const reason = rule ? byRule(rule) : `by default. ${howToAllow(flight)}`
  return new HostError('denied', `${describe(flight, target)} is denied ${reason}`)
}

function describe({ methodName }: Flight, target: string): string {
  return target ? `${methodName} (${clip(maskSecrets(target), 200)})` : methodName
}

function byRule({ id, method, target, created_by }: Rule): string {
  const remedy = created_by === null ? 'from "rules" in the config' : `with "labhost approvals forget ${id}"`
  return `by the rule ${JSON.stringify({ method, target: clip(target, 200) })}. An operator can remove it ${remedy}.`
}

function howToAllow({ methodName }: Flight): string {
  return `An operator can add { method: '${methodName}', decision: 'allow' } to "rules" in the config.`
}
