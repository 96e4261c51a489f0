import { hash } from 'node:crypto'
import { stringifyJson } from '#lib/json'
import { maskSecrets, preview, withoutKeys } from '#lib/masking'
import { clip } from '#lib/wording'
import { HostError, toFailure } from '../../sdk/errors.ts'
import type { Secrets } from '../../sdk/plugin.ts'
import type { Settings } from '../../sdk/settings.ts'
import type { Audit, AuditEntry } from '../store/audit-log.ts'
import type { Store } from '../store/open.ts'
import type { CallState, Stage } from './call-state.ts'

export interface AuditParts {
  audit: Audit
  store: Store
  secrets: Secrets
}

const maxChars = 500

/**
 * Records every call, refused ones too, and syncs what its reply will tell of.
 * A call whose row cannot be written fails, unless it is urgent: that row waits for room.
 */
export function audit({ audit, store, secrets, settings }: AuditParts & { settings: Settings }): Stage {
  return async (state, next) => {
    const at = Date.now()
    const began = performance.now()
    const isUrgent = state.request.entry?.method.policy.urgent
    const refusal = isUrgent ? undefined : store.refusal()
    let startedRow: number | null = null

    state.recordStart = () => {
      const write = (): number => audit.record(auditEntry(secrets, state, at))
      startedRow = isUrgent ? (store.room.sparingly(write) ?? null) : write()
    }
    const recordEnd = (ending: Partial<AuditEntry>): void => {
      const row = Object.assign(auditEntry(secrets, state, at), ending)
      row.duration_ms = Math.round((performance.now() - began) * 1000) / 1000
      const { isViewing, generation } = state.call.caller
      const isCellsRead = row.effect === 'read' && row.status === 'ok' && generation !== undefined
      const mayWait = isCellsRead && settings.durability !== 'full' && !store.room.isBehind && !store.refusal()
      const write = (): unknown => (isViewing ? audit.recordView(row) : audit.record(row, startedRow))
      if (mayWait) audit.recordInBatch(row)
      else if (refusal) store.room.ifPossible(write)
      else if (!store.room.promptly(write) && !isUrgent) throw notRecorded(store, state.request.method)
      store.commits.settle()
    }

    let result: unknown
    let digest: string
    try {
      if (refusal) throw refusal
      result = await next()
      // The digest of a short secret would give it away to anyone who can guess.
      digest = hash('sha256', stringifyJson(withoutKeys(result, state.entry.method.policy.secret)))
    } catch (caught) {
      const error = store.room.explain(caught)
      const { code, message } = toFailure(error, 'internal')
      // The rule may be gone, or another config's, by the time that someone asks why.
      if (code === 'denied') state.detail = { ...state.detail, message: clip(maskSecrets(message), maxChars) }
      recordEnd({ status: 'error', error_code: code })
      throw error
    }
    recordEnd({ status: 'ok', result_shape: shapeOf(result), result_sha256: digest })
    return result
  }
}

function notRecorded(store: Store, method: string): HostError {
  const reason = store.refusal()?.message ?? 'Another process is keeping the store locked.'
  return new HostError('unavailable', `${method} has ended, but cannot be recorded yet. ${reason}`)
}

/** Adds a row beside the call's own, about something that the dispatcher noticed. */
export function auditRemark({ audit, secrets }: AuditParts, state: CallState, name: string, detail: object): void {
  const entry = auditEntry(secrets, state, Date.now())
  const remark = { ...entry, method: name, status: 'ok' as const, detail: { method: entry.method, ...detail } }
  audit[state.call.caller.isViewing ? 'recordView' : 'record'](remark)
}

function auditEntry(secrets: Secrets, state: CallState, at: number): AuditEntry {
  const { caller, method, input, entry } = state.request
  const { session } = caller
  const policy = entry?.method.policy
  // With no method there is no telling which argument is a secret.
  const args = policy ? preview(input, policy.secret) : shapeOf(input)
  const shown = secrets.mask(session, { args, method, target: state.target, detail: state.detail })
  return {
    at,
    method: policy ? method : clip(shown.method, 200),
    caller: caller.principal?.user ?? session.user,
    surface: caller.surface,
    session_id: session.id,
    frame_id: caller.frameId,
    action_id: state.call.actionId,
    decision_id: state.decisionId,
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
