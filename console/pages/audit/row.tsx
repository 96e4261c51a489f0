import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { AuditRow } from '../../api/types.ts'
import { escapeInvisible, formatDuration, formatJson } from '../../format.ts'
import { linkTo } from '../../route.ts'
import { Facts, SessionLink, Time } from '../../ui/layout.tsx'
import { Status } from '../../ui/status.tsx'

export const columns = ['Time', 'Method', 'Target', 'Outcome', 'Caller', 'Session', 'Took']

export function Row({ row }: { row: AuditRow }): VNode {
  const [isOpen, setIsOpen] = useState(false)
  return (
    <>
      <tr>
        <td class="muted">
          <Time at={row.at} />
        </td>
        <td>
          <button type="button" class="expander mono" aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
            {row.method}
          </button>
        </td>
        <td class="mono fills">{escapeInvisible(row.resources.join(', '))}</td>
        <td>
          <Status status={row.status} label={row.error_code ?? row.status} />
        </td>
        <td>
          {row.caller} <span class="muted">by {row.surface}</span>
        </td>
        <td class="clipped">{row.session_id && <SessionLink id={row.session_id} />}</td>
        <td class="muted">{row.duration_ms !== null && formatDuration(row.duration_ms)}</td>
      </tr>
      {isOpen && (
        <tr class="detail">
          <td colSpan={columns.length}>
            <Details row={row} />
          </td>
        </tr>
      )}
    </>
  )
}

function Details({ row }: { row: AuditRow }): VNode {
  const code = (text: string | null): VNode | null => (text ? <pre>{escapeInvisible(text)}</pre> : null)
  const { message, ...detail } = { ...row.detail } as Record<string, unknown>
  return (
    <Facts
      facts={{
        Target: code(row.resources.join('\n')),
        Arguments: code(row.args),
        Effect: row.effect,
        'Made for': <a href={linkTo('audit', { action: row.action_id })}>{row.action_id}</a>,
        'Child agent': row.frame_id !== row.session_id && code(row.frame_id),
        Why: code(typeof message === 'string' ? message : null),
        'Decided by': code(row.decision_id),
        Result: code(row.result_shape),
        'SHA-256': code(row.result_sha256),
        Detail: Object.keys(detail).length > 0 && code(formatJson(detail)),
      }}
    />
  )
}
