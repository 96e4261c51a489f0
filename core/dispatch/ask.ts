import { hash } from 'node:crypto'
import { escapeGlob } from '#lib/glob'
import { stringifyJson } from '#lib/json'
import { maskPlainSecrets, maskSecrets, showInFull, withoutKeys } from '#lib/masking'
import { type Assessment, HostError, messageOf, type Rule, type Secrets, type Settings } from '#sdk'
import { answerScopes } from '../../sdk/approval.ts'
import type { Waiting } from '../../sdk/egress.ts'
import type { Approvals, Request } from '../policy/approvals.ts'
import type { CallState } from './call-state.ts'

export interface AskParts {
  approvals: Approvals
  secrets: Secrets
  settings: Settings
  /** Aborts when the host cancels its work. */
  stopping: AbortSignal
}

/** What a call needs approval for. An answer that is saved becomes a rule for this method and target. */
export interface Question extends Assessment, Waiting {
  method: string
  target: string
  /** The same in words, to begin a sentence. */
  subject: string
  /** How to do without the approval, for when nobody is there to give it. */
  remedy: string
  /** The rule that would now answer it, if there is one. Another request's answer may have saved it. */
  decidingRule?(): Rule | undefined
}

/** Returns if the question is approved, and throws if not. */
export async function ask(parts: AskParts, state: CallState, question: Question): Promise<void> {
  const { attended, limits } = settingsFor(parts, state)
  const { subject, remedy, needsPerson } = question
  const status = await (attended ? askAPerson : settleUnattended)(parts, state, question).catch((error) => {
    throw new HostError('denied', `${subject} is denied, because its approval could not be stored: ${messageOf(error)}`)
  })
  state.throwIfAborted()
  question.signal?.throwIfAborted()
  if (status === 'allowed') return void state.approvedTargets.push(question.target)

  const orVariable = 'Or set LABHOST_UNATTENDED_APPROVAL=allow, which approves every request.'
  const unattended = needsPerson
    ? `needs a person's approval, and nobody is there to ask. ${needsPerson} Run it on a terminal, or under "labhost serve".`
    : `needs approval, and nobody is there to ask. ${remedy} ${orVariable}`
  const refused =
    status === 'timed_out'
      ? `was not approved within ${limits.approvalSeconds} s. An operator answers with "labhost approvals".`
      : 'was denied by the operator.'
  throw new HostError('denied', `${subject} ${attended ? refused : unattended}`)
}

async function askAPerson(parts: AskParts, state: CallState, question: Question): Promise<string> {
  const { approvals, stopping } = parts
  const request = requestOf(parts, state, question)
  state.decisionId = approvals.takeAdmission(request) ?? null
  if (state.decisionId) return 'allowed'

  const earlier = question.asksOnce ? approvals.askedBefore(request) : undefined
  const id = earlier?.id ?? approvals.open(request)
  state.decisionId = id
  if (earlier && earlier.status !== 'pending') return earlier.status

  const signal = question.signal ?? state.signal
  const resumers = [state.pauseFor(id), question.onWait?.()]
  const status = await approvals.wait(id, state.call.session.id, signal, question.decidingRule).finally(() => {
    for (const resume of resumers) resume?.()
  })
  // A request outlives a host that stops, so that it can be answered after the restart.
  if (status === 'pending' && !earlier && !stopping.aborted) approvals.cancel(id)
  // The call that asked first has given up, and this one has not.
  return status === 'cancelled' && earlier && !signal.aborted ? askAPerson(parts, state, question) : status
}

async function settleUnattended(parts: AskParts, state: CallState, question: Question): Promise<string> {
  const { approvals } = parts
  const settings = settingsFor(parts, state)
  const request = requestOf(parts, state, question)
  const admission = approvals.takeAdmission(request)
  const status = admission || (settings.unattendedApproval === 'allow' && !question.needsPerson) ? 'allowed' : 'denied'
  state.decisionId = admission ?? approvals.open(request, status)
  return status
}

function settingsFor({ settings }: AskParts, { call }: CallState): Settings {
  return { ...settings, ...call.caller.terms }
}

function requestOf(parts: AskParts, state: CallState, question: Question): Request {
  const { input, call } = state
  const { session, frame, actionId } = call
  const { policy } = state.entry.method
  const { method, needsPerson, compound, patterns = [] } = question
  const target = maskPlainSecrets(question.target)
  const scopes = answerScopes.filter((scope) => scope === 'once' || !needsPerson)
  const shown = parts.secrets.mask(session, {
    target,
    title: [question.subject, needsPerson].filter(Boolean).join('. '),
    input: question.shown ?? showInFull(input, policy.secret),
    suggested_patterns: [target ? escapeGlob(target) : '*', ...(compound ? [] : patterns.map(maskSecrets))],
  })
  const particulars = question.asksOnce ? [] : [withoutKeys(input, policy.secret), question.shown]
  return {
    ...shown,
    session_id: session.id,
    action_id: actionId,
    user: session.user,
    project: session.project,
    method,
    scopes,
    sub_agent: frame.depth > 0 ? (frame.name ?? frame.id) : null,
    dangerous: needsPerson !== undefined || policy.effect === 'execute',
    fingerprint: hash('sha256', stringifyJson([method, question.target, ...particulars])),
  }
}
