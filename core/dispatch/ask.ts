import { hash } from 'node:crypto'
import { and, eq, gt, inArray, or } from 'drizzle-orm'
import { escapeGlob } from '#lib/glob'
import { stringifyJson } from '#lib/json'
import { maskPlainSecrets, maskSecrets, showInFull, withoutKeys } from '#lib/masking'
import { answerScopes } from '../../sdk/approval.ts'
import type { Waiting } from '../../sdk/egress.ts'
import { HostError, messageOf } from '../../sdk/errors.ts'
import type { Assessment } from '../../sdk/method.ts'
import type { Request } from '../policy/approvals.ts'
import { approvals as storedApprovals } from '../store/tables.ts'
import type { Flight } from './call-state.ts'

/** What a call needs approval for. An answer that is saved becomes a rule for this method and target. */
export interface Question extends Assessment, Waiting {
  method: string
  target: string
  /** The same in words, to begin a sentence. */
  subject: string
  /** How to do without the approval, for when nobody is there to give it. */
  remedy: string
}

/** Returns if the question is approved, and throws if not. */
export async function ask(flight: Flight, question: Question): Promise<void> {
  const { attended, limits } = flight.runtime.settings
  const { subject, remedy, needsPerson } = question
  const status = await (attended ? askAPerson : settleUnattended)(flight, question).catch((error) => {
    throw new HostError('denied', `${subject} is denied, because its approval could not be stored: ${messageOf(error)}`)
  })
  flight.throwIfAborted()
  question.signal?.throwIfAborted()
  if (status === 'allowed') return void flight.approvedTargets.push(question.target)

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

async function askAPerson(flight: Flight, question: Question): Promise<string> {
  const { approvals, stopping } = flight.runtime
  const request = requestOf(flight, question)
  flight.decisionId = approvals.takeAdmission(request) ?? null
  if (flight.decisionId) return 'allowed'

  const earlier = question.asksOnce ? askedBefore(flight, request) : undefined
  const id = earlier?.id ?? approvals.open(request)
  flight.decisionId = id
  if (earlier && earlier.status !== 'pending') return earlier.status

  const signal = question.signal ?? flight.signal
  const resumers = [flight.pauseFor(id), question.onWait?.()]
  const status = await approvals.wait(id, flight.session.id, signal).finally(() => {
    for (const resume of resumers) resume?.()
  })
  // A request outlives a host that stops, so that it can be answered after the restart.
  if (status === 'pending' && !earlier && !stopping.aborted) approvals.cancel(id)
  // The call that asked first has given up, and this one has not.
  return status === 'cancelled' && earlier && !signal.aborted ? askAPerson(flight, question) : status
}

async function settleUnattended(flight: Flight, question: Question): Promise<string> {
  const { approvals, settings } = flight.runtime
  const request = requestOf(flight, question)
  const admission = approvals.takeAdmission(request)
  const status = admission || (settings.unattendedApproval === 'allow' && !question.needsPerson) ? 'allowed' : 'denied'
  flight.decisionId = admission ?? approvals.open(request, status)
  return status
}

/** The same request, if it is still waiting or this cell has had its answer. */
function askedBefore({ runtime }: Flight, request: Request): { id: string; status: string } | undefined {
  const { id, status, session_id, action_id, fingerprint, expires_at } = storedApprovals
  const isWaiting = and(eq(status, 'pending'), gt(expires_at, Date.now()))
  const isAnswered = and(eq(action_id, request.action_id), inArray(status, ['allowed', 'denied', 'timed_out']))
  return runtime.store
    .select({ id, status })
    .from(storedApprovals)
    .where(and(eq(session_id, request.session_id), eq(fingerprint, request.fingerprint), or(isWaiting, isAnswered)))
    .get()
}

function requestOf(flight: Flight, question: Question): Request {
  const { session, frame, input, runtime } = flight
  const { policy } = flight.entry.method
  const { method, needsPerson, compound, patterns = [] } = question
  const target = maskPlainSecrets(question.target)
  const scopes = answerScopes.filter((scope) => scope === 'once' || !needsPerson)
  const shown = runtime.secrets.mask(session, {
    target,
    title: [question.subject, needsPerson].filter(Boolean).join('. '),
    input: question.shown ?? showInFull(input, policy.secret),
    suggested_patterns: [target ? escapeGlob(target) : '*', ...(compound ? [] : patterns.map(maskSecrets))],
  })
  const particulars = question.asksOnce ? [] : [withoutKeys(input, policy.secret), question.shown]
  return {
    ...shown,
    session_id: session.id,
    action_id: flight.actionId,
    user: session.user,
    project: session.project,
    method,
    scopes,
    sub_agent: frame.depth > 0 ? (frame.name ?? frame.id) : null,
    dangerous: needsPerson !== undefined || policy.effect === 'execute',
    fingerprint: hash('sha256', stringifyJson([method, question.target, ...particulars])),
  }
}
