import { hash } from 'node:crypto'
import { stringifyJson } from '#lib/json'
import { maskSecrets, preview, withoutKeys } from '#lib/masking'
import { clip } from '#lib/wording'
import { HostError, toFailure } from '../../sdk/errors.ts'
import type { AuditEntry } from '../store/audit-log.ts'
import type { Flight, Stage } from './call-state.ts'

const maxChars = 500

/**
 * Records every call, refused ones too, and syncs what its reply will tell of.
 * A call whose row cannot be written fails, unless it is urgent: that row waits for room.
 */
export const audit: Stage = async (flight, next) => {
  const at = Date.now()
  const began = performance.now()
  const { audit, registry, store } = flight.runtime
  const isUrgent = registry.methods.get(flight.methodName)?.method.policy.urgent
  const refusal = isUrgent ? undefined : store.refusal()
  let startedRow: number | null = null

  flight.recordStart = () => {
    const write = (): number => audit.record(auditEntry(flight, at))
    startedRow = isUrgent ? (store.room.sparingly(write) ?? null) : write()
  }
  const recordEnd = (ending: Partial<AuditEntry>): void => {
    const row = Object.assign(auditEntry(flight, at), ending)
    row.duration_ms = Math.round((performance.now() - began) * 1000) / 1000
    const write = (): unknown => (flight.caller.isViewing ? audit.recordView(row) : audit.record(row, startedRow))
    if (refusal) store.room.ifPossible(write)
    else if (!store.room.promptly(write) && !isUrgent) throw notRecorded(flight)
    store.commits.settle()
  }

  let result: unknown
  let digest: string
  try {
    if (refusal) throw refusal
    result = await next()
    // The digest of a short secret would give it away to anyone who can guess.
    digest = hash('sha256', stringifyJson(withoutKeys(result, flight.entry.method.policy.secret)))
  } catch (caught) {
    const error = store.room.explain(caught)
    recordEnd({ status: 'error', error_code: toFailure(error, 'internal').code })
    throw error
  }
  recordEnd({ status: 'ok', result_shape: shapeOf(result), result_sha256: digest })
  return result
}

function notRecorded({ methodName, runtime }: Flight): HostError {
  const reason = runtime.store.refusal()?.message ?? 'Another process is keeping the store locked.'
  return new HostError('unavailable', `${methodName} has ended, but cannot be recorded yet. ${reason}`)
}

/** Adds a row beside the call's own, about something that the dispatcher noticed. */
export function auditRemark(flight: Flight, name: string, detail: object): void {
  const entry = auditEntry(flight, Date.now())
  const remark = { ...entry, method: name, status: 'ok' as const, detail: { method: entry.method, ...detail } }
  flight.runtime.audit[flight.caller.isViewing ? 'recordView' : 'record'](remark)
}

function auditEntry(flight: Flight, at: number): AuditEntry {
  const policy = flight.resolved?.method.policy
  // With no method there is no telling which argument is a secret.
  const args = policy ? preview(flight.rawInput, policy.secret) : shapeOf(flight.rawInput)
  const shown = flight.runtime.secrets.mask(flight.session, {
    args,
    method: flight.methodName,
    target: flight.target,
    detail: flight.detail,
  })
  return {
    at,
    method: policy ? flight.methodName : clip(shown.method, 200),
    caller: flight.caller.principal?.user ?? flight.session.user,
    surface: flight.caller.surface,
    session_id: flight.session.id,
    frame_id: flight.frameId,
    action_id: flight.actionId,
    decision_id: flight.decisionId,
    effect: policy?.effect ?? null,
    resources: shown.target ? [clip(maskSecrets(shown.target), maxChars)] : [],
    args: clip(policy ? JSON.stringify(shown.args) : String(shown.args), maxChars),
    detail: shown.detail,
    status: 'started',
    error_code: null,
    duration_ms: null,
    result_shape: null,
    result_sha256: null,
  }
}

/** The outline of a value, with none of its content: `{count, results[3]}`. */
export function shapeOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.length}]`
  if (value === null) return 'null'
  if (typeof value !== 'object') return typeof value
  const fields = Object.entries(value).slice(0, 50)
  const outline = fields.map(([key, item]) => (Array.isArray(item) ? `${key}[${item.length}]` : key))
  return clip(`{${outline.join(', ')}}`, maxChars)
}
