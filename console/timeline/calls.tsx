import type { VNode } from 'preact'
import type { Notice } from '../api/types.ts'
import { counted, escapeInvisible, formatJson } from '../format.ts'
import { linkTo } from '../route.ts'
import { Disclosure, Facts } from '../ui/layout.tsx'
import { Mark } from '../ui/status.tsx'
import type { Action, Call } from './entries.ts'

/** `isLive` says whether a call that has no end can still be running. */
export function Calls({ action, isLive }: { action: Action; isLive: boolean }): VNode | null {
  const { calls, omittedCalls, key, kind } = action
  if (calls.length === 0) return null
  return (
    <ul class="calls" aria-label="Host calls">
      {omittedCalls > 0 && (
        <li>
          <a href={linkTo('audit', { action: key })}>{counted(omittedCalls, 'earlier call')} in the audit</a>
        </li>
      )}
      {calls.map((call) => (
        <li key={call.step_id}>
          <CallLine call={call} isLive={isLive} />
          {kind === 'call' && <Notices notices={call.notices} />}
        </li>
      ))}
    </ul>
  )
}

function CallLine({ call: { begin, end }, isLive }: { call: Call; isLive: boolean }): VNode {
  const json = (value: unknown): VNode => <pre>{formatJson(value)}</pre>
  const summary = (
    <>
      <Mark status={end?.status ?? (isLive ? 'running' : 'no_end_recorded')} />
      <span class="mono">{begin?.kind}</span>
      <span class="mono muted clipped">{escapeInvisible(begin?.title.slice(begin.kind.length) ?? '')}</span>
      {end?.status === 'error' && <span class="bad clipped">{end.summary}</span>}
    </>
  )
  return (
    <Disclosure summary={summary}>
      <Facts facts={{ Input: json(begin?.input), Output: end && json(end.output) }} />
      <p class="small muted">Long values are cut short here.</p>
    </Disclosure>
  )
}

/** The kinds that only inform. Any other is a warning. */
const plainKinds = ['interpreter']

export function Notices({ notices }: { notices: Notice[] }): VNode {
  return (
    <>
      {notices.map(({ kind, message }) => (
        <p key={message} class={plainKinds.includes(kind) ? 'note' : 'note warn'}>
          {message}
        </p>
      ))}
    </>
  )
}
