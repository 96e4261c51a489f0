import { hash } from 'node:crypto'
import { HostError, messageOf } from '../api/errors.ts'
import { answerScopes } from '../policy/approval.ts'
import type { Request } from '../policy/approvals.ts'
import { escapeGlob } from '../policy/glob.ts'
import { decidingRule, type Rule, strictest } from '../policy/rules.ts'
import { maskPlainSecrets, maskSecrets, showInFull, withoutKeys } from '../redact.ts'
import { clip } from '../wording.ts'
import type { Flight, Stage } from './flight.ts'

/** Applies the operator's rules, and waits for a person where they say to ask. */
export const permission: Stage = (flight, next) => {
  const { name, policy } = flight.entry.method
  const { aliases, compound, needsPerson } = flight.assessment
  const rules = flight.runtime.rules.inScope(flight.session)
  const rule =
    rules.length > 0 ? decidingRule(rules, { method: name, target: flight.target, aliases, compound }) : undefined
  flight.decisionId = rule?.id ?? null

  const decision = rule?.decision ?? strictest(policy.default, flight.childDecision)
  if (decision === 'deny')
    throw new HostError(
      'denied',
      `${describe(flight)} is denied ${rule ? byRule(rule) : `by default. ${howToAllow(flight)}`}`,
    )
  // Whoever views is the person who would be asked.
  if (flight.caller.isViewing) return next()
  return (decision === 'ask' && !policy.follows) || needsPerson ? ask(flight).then(next) : next()
}

async function ask(flight: Flight): Promise<void> {
  const { attended, unattendedApproval, limits } = flight.runtime.settings
  const { needsPerson } = flight.assessment
  const status = await (attended
    ? askAPerson(flight)
    : settleUnattended(flight, unattendedApproval === 'allow' && !needsPerson)
  ).catch((error) => {
    throw new HostError(
      'denied',
      `${describe(flight)} is denied, because its approval could not be stored: ${messageOf(error)}`,
    )
  })
  flight.throwIfAborted()
  if (status === 'allowed') return

  const orVariable = 'Or set LABHOST_UNATTENDED_APPROVAL=allow, which approves every request.'
  const unattended = needsPerson
    ? `needs a person's approval, and nobody is there to ask. ${needsPerson} Run it on a terminal, or under "labhost serve".`
    : `needs approval, and nobody is there to ask. ${howToAllow(flight)} ${orVariable}`
  const refused =
    status === 'timed_out'
      ? `was not approved within ${limits.approvalSeconds} s. An operator answers with "labhost approvals".`
      : 'was denied by the operator.'
  throw new HostError('denied', `${describe(flight)} ${attended ? refused : unattended}`)
}

async function askAPerson(flight: Flight): Promise<string> {
  const { approvals, stopping } = flight.runtime
  const request = requestOf(flight)
  flight.decisionId = approvals.takeAdmission(request) ?? null
  if (flight.decisionId) return 'allowed'

  const id = approvals.open(request)
  flight.decisionId = id
  const resume = flight.caller.onWait?.(id)
  try {
    const status = await approvals.wait(id, flight.session.id, flight.signal)
    // A request outlives a host that stops, so that it can be answered after the restart.
    if (status === 'pending' && !stopping.aborted) approvals.cancel(id)
    return status
  } finally {
    resume?.()
  }
}

async function settleUnattended(flight: Flight, isAllowed: boolean): Promise<string> {
  const { approvals } = flight.runtime
  const request = requestOf(flight)
  const admission = approvals.takeAdmission(request)
  const status = admission || isAllowed ? 'allowed' : 'denied'
  flight.decisionId = admission ?? approvals.open(request, status)
  return status
}

function requestOf(flight: Flight): Request {
  const { session, frame, input, assessment, runtime } = flight
  const { name, policy } = flight.entry.method
  const { needsPerson, compound, patterns = [] } = assessment
  const target = maskPlainSecrets(flight.target)
  const scopes = answerScopes.filter((scope) => scope === 'once' || !needsPerson)
  const shown = runtime.secrets.mask(session, {
    target,
    title: [describe(flight), needsPerson].filter(Boolean).join('. '),
    input: assessment.shown ?? showInFull(input, policy.secret),
    suggested_patterns: [target ? escapeGlob(target) : '*', ...(compound ? [] : patterns.map(maskSecrets))],
  })
  return {
    ...shown,
    session_id: session.id,
    action_id: flight.actionId,
    user: session.user,
    project: session.project,
    method: name,
    scopes,
    sub_agent: frame.depth > 0 ? (frame.name ?? frame.id) : null,
    dangerous: needsPerson !== undefined || policy.effect === 'execute',
    fingerprint: hash(
      'sha256',
      JSON.stringify([name, flight.target, withoutKeys(input, policy.secret), assessment.shown]),
    ),
  }
}

function describe({ methodName, target }: Flight): string {
  return target ? `${methodName} (${clip(maskSecrets(target), 200)})` : methodName
}

function byRule({ id, method, target, created_by }: Rule): string {
  const remedy = created_by === null ? 'from "rules" in the config' : `with "labhost approvals forget ${id}"`
  return `by the rule ${JSON.stringify({ method, target: clip(target, 200) })}. An operator can remove it ${remedy}.`
}

function howToAllow({ methodName }: Flight): string {
  return `An operator can add { method: '${methodName}', decision: 'allow' } to "rules" in the config.`
}
