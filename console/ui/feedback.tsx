import type { ComponentChildren, VNode } from 'preact'
import { useErrorBoundary } from 'preact/hooks'
import { messageOf } from '../../sdk/errors.ts'
import type { Loaded } from '../hooks/use-load.ts'

/** It tells a program which of its requests was wrong, and a person nothing. */
const nameOfRoute = /^(GET|POST|DELETE) \/[^:]+: /

export function Problem({ error }: { error: unknown }): VNode | null {
  return error ? (
    <p role="alert" class="note bad">
      {messageOf(error).replace(nameOfRoute, '')}
    </p>
  ) : null
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  )
}

interface WhenLoadedProps<Value> {
  loaded: Loaded<Value>
  children(value: Value): ComponentChildren
}

/** A failure is always shown, and never as an empty list. */
export function WhenLoaded<Value>({ loaded: { value, error }, children }: WhenLoadedProps<Value>): VNode {
  return (
    <>
      <Problem error={error} />
      {value === undefined ? !error && <p class="loading">Loading…</p> : children(value)}
    </>
  )
}

/** Keeps one thing that cannot be drawn from taking the rest of the page with it. */
export function Boundary({ children }: { children: ComponentChildren }): ComponentChildren {
  const [error] = useErrorBoundary()
  return error ? <Problem error={`This could not be shown: ${messageOf(error)}`} /> : children
}
