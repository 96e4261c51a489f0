import { clip, didYouMean } from '#lib/wording'
import { type Allowlist, type ChildPolicy, type Decision, HostError, type Method, narrowAllowlist } from '#sdk'
import type { Narrowing } from '../../sdk/child-policy.ts'
import { groupsOf } from '../../sdk/method.ts'
import { strictest } from './rules.ts'

export const rootPolicy: ChildPolicy = freeze({
  mode: 'unrestricted',
  capabilities: null,
  permissions: {},
  allowlists: {},
})

export function decisionFor({ capabilities, permissions }: ChildPolicy, method: string): Decision {
  if (capabilities && !capabilities.includes(method)) return 'deny'
  return own(permissions, method) ?? 'allow'
}

export function allowlistOf({ allowlists }: ChildPolicy, kind: string): Allowlist {
  return own(allowlists, kind) ?? null
}

/** Groups are expanded here, once, so that no later change to the request can alter the result. */
export function narrow(parent: ChildPolicy, narrowing: Narrowing, methods: readonly Method[]): ChildPolicy {
  const known = [...new Set(methods.flatMap((method) => [method.name, ...groupsOf(method)]))]
  const named =
    narrowing.capabilities?.map((each) => canonical(each, known)) ?? (narrowing.unrestricted === false ? [] : null)
  const asked = Object.entries(narrowing.permissions ?? {}).map(([key, decision]) => ({
    key: canonical(key, [...known, '*']),
    decision,
  }))

  const leaderOf = (method: Method): Method => methods.find(({ name }) => name === method.policy.follows) ?? method
  const isNamed = (method: Method): boolean =>
    named?.some((each) => each === method.name || groupsOf(method).includes(each)) ?? true
  const usable = methods.filter(
    (method) =>
      method.policy.essential || ((parent.capabilities?.includes(method.name) ?? true) && isNamed(leaderOf(method))),
  )
  const permissions = methods.flatMap((method) => {
    const leader = leaderOf(method)
    const levels = [[leader.name], groupsOf(leader), ['*']].map((keys) => asked.filter(({ key }) => keys.includes(key)))
    const nearest = levels.find((level) => level.length > 0) ?? []
    // A denial by name is kept even where the capabilities imply it, since it also binds work done for the frame.
    if (!usable.includes(method) && !nearest.some(({ key, decision }) => key !== '*' && decision === 'deny')) return []
    const decision = strictest(decisionFor(parent, method.name), ...nearest.map((each) => each.decision))
    return method.policy.essential || decision === 'allow' ? [] : [[method.name, decision] as const]
  })
  const kinds = Object.keys({ ...parent.allowlists, ...narrowing.allowlists })
  const isRestricted = named !== null || parent.mode === 'restricted'
  return freeze({
    mode: isRestricted ? 'restricted' : 'unrestricted',
    capabilities: isRestricted ? usable.map((method) => method.name) : null,
    permissions: Object.fromEntries(permissions),
    allowlists: Object.fromEntries(
      kinds.map((kind) => [kind, narrowAllowlist(allowlistOf(parent, kind), own(narrowing.allowlists ?? {}, kind))]),
    ),
  })
}

/** A misspelt name is an error, since a denial that names nothing would deny nothing. */
function canonical(given: string, known: string[]): string {
  const name = given.trim().toLowerCase().replaceAll('-', '_')
  if (known.includes(name)) return name
  throw new HostError(
    'invalid_input',
    `"${clip(given, 100)}" is neither a method nor a group of methods.${didYouMean(name, known)}`,
  )
}

function own<Value>(table: Readonly<Record<string, Value>>, key: string): Value | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined
}

function freeze<Value extends object>(value: Value): Value {
  for (const child of Object.values(value)) if (typeof child === 'object' && child !== null) freeze(child)
  return Object.freeze(value)
}
