import type { VNode } from 'preact'
import type { Notice } from '../api/types.ts'
import { counted, escapeInvisible, formatJson } from '../format.ts'
import { linkTo } from '../route.ts'
import { Disclosure, Facts } from '../ui/layout.tsx'
import { Mark } from '../ui/status.tsx'
import type { Action, Call } from './entries.ts'

/** `isLive` says whether a call that has no end can still be running. */
export function Calls({ action, isLive, by }: { action: Action; isLive: boolean; by?: string }): VNode | null {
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
          <CallLine call={call} isLive={isLive} by={by} />
          {kind === 'call' && <Notices notices={call.notices} />}
        </li>
      ))}
    </ul>
  )
}

function CallLine({ call: { begin, end }, isLive, by }: { call: Call; isLive: boolean; by?: string }): VNode {
  const json = (value: unknown): VNode => <pre>{formatJson(value)}</pre>
  const summary = (
    <>
      <Mark status={end?.status ?? (isLive ? 'running' : 'no_end_recorded')} />
      {by && <span class="tag">{by}</span>}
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

export function Connections({ action: { key, connections } }: { action: Action }): VNode | null {
  if (connections.length === 0) return null
  return (
    <ul class="calls" aria-label="Network connections">
      {connections.map(({ origin, outcome }) => (
        <li key={`${origin} ${outcome}`} class="row">
          <Mark status={outcome === 'ok' ? 'ok' : 'error'} />
          {outcome === 'ok' ? 'Connected to' : 'Could not connect to'}
          <a class="mono" href={linkTo('audit', { action: key, method: 'web_connect' })}>
            {origin}
          </a>
          {outcome !== 'ok' && <span class="bad">{outcome.replaceAll('_', ' ')}</span>}
        </li>
      ))}
    </ul>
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
