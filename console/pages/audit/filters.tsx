import type { VNode } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import { labelsOf, useOverview } from '../../overview.ts'
import type { Params } from '../../route.ts'
import { Form } from '../../ui/form.tsx'

const minuteMs = 60_000
const hourMs = 60 * minuteMs

/** The API's query for what the operator chose. A method with no wildcard matches any name that holds it. */
export function toQuery({ method: typed, status, hours, from, to, views, ...exact }: Params): Params {
  const method = typed?.replace(/^host\./i, '')
  const [since, until] = [from, to].map((time) => Date.parse(time ?? '') || 0) as [number, number]
  const earliest = Math.max(since, hours ? Date.now() - Number(hours) * hourMs : 0)
  return {
    ...exact,
    method: method && (method.includes('*') ? method : `*${method}*`).toLowerCase(),
    ...(status === 'denied' ? { error_code: status } : { status }),
    since: earliest ? String(earliest) : undefined,
    until: until ? String(until + minuteMs - 1) : undefined,
    except_surface: views ? undefined : 'view',
  }
}

export function Filters({ filters, onSubmit }: { filters: Params; onSubmit(filters: Params): void }): VNode {
  const sessions = labelsOf(useOverview().sessions.value ?? [])
  // The audit outlives its sessions.
  if (filters.session && !sessions.has(filters.session)) sessions.set(filters.session, filters.session)

  const text = (name: string, label: string): VNode => (
    <Input name={name} applied={filters[name]} type="search" aria-label={label} placeholder={label} class="grow" />
  )
  const time = (name: string, label: string): VNode => (
    <label class="row muted" for={name}>
      {label}
      <Input id={name} name={name} applied={filters[name]} type="datetime-local" />
    </label>
  )
  const choice = (name: string, label: string, options: Record<string, string>): VNode => (
    <select name={name} aria-label={label} value={filters[name] ?? ''} onChange={submit}>
      <option value="">Any {label.toLowerCase()}</option>
      {Object.entries(options).map(([value, title]) => (
        <option key={value} value={value}>
          {title}
        </option>
      ))}
    </select>
  )

  return (
    <Form label="Filters" onSubmit={onSubmit}>
      {text('method', 'Method')}
      {text('text', 'Target or arguments')}
      {text('caller', 'Caller')}
      {filters.action && text('action', 'Cell')}
      {choice('session', 'Session', Object.fromEntries(sessions))}
      {choice('status', 'Outcome', {
        ok: 'Succeeded',
        error: 'Failed or refused',
        denied: 'Denied',
        started: 'Not ended',
      })}
      {choice('hours', 'Time', { 1: 'Last hour', 24: 'Last day', 168: 'Last week' })}
      {time('from', 'From')}
      {time('to', 'To')}
      <label class="row muted" title="What operators looked at">
        <input name="views" type="checkbox" checked={Boolean(filters.views)} onChange={submit} />
        Views
      </label>
      <button type="submit">Filter</button>
    </Form>
  )
}

/** It follows the address, as after Back, and is otherwise left to whoever types. */
function Input({ applied = '', ...attributes }: Record<string, string | undefined>): VNode {
  const [typed, setTyped] = useState(applied)
  useLayoutEffect(() => setTyped(applied), [applied])
  return <input {...attributes} value={typed} onInput={({ currentTarget }) => setTyped(currentTarget.value)} />
}

function submit({ currentTarget }: { currentTarget: HTMLInputElement | HTMLSelectElement }): void {
  currentTarget.form?.requestSubmit()
}
