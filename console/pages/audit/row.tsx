import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { host } from '../../api/host.ts'
import type { AuditRow } from '../../api/types.ts'
import { escapeInvisible, formatDuration, formatJson } from '../../format.ts'
import { useLoad } from '../../hooks/use-load.ts'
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
  return (
    <Facts
      facts={{
        Target: code(row.resources.join('\n')),
        Arguments: code(row.args),
        Effect: row.effect,
        'Made for': <a href={linkTo('audit', { action: row.action_id })}>{row.action_id}</a>,
        'Child agent': row.frame_id !== row.session_id && code(row.frame_id),
        'Decided by': row.decision_id && <DecidedBy id={row.decision_id} />,
        Result: code(row.result_shape),
        'SHA-256': code(row.result_sha256),
        Detail: row.detail && code(formatJson(row.detail)),
      }}
    />
  )
}

function DecidedBy({ id }: { id: string }): VNode {
  // A config's rules are only numbered, and the call may have been made under another config.
  const rule = useLoad([], host.rules).value?.find((each) => each.id === id)
  const which = rule?.created_by ? 'the rule' : "in this host's config, that is the rule"
  return (
    <pre>{escapeInvisible(rule ? `${id}: ${which} to ${rule.decision} ${rule.method} for ${rule.target}` : id)}</pre>
  )
}
