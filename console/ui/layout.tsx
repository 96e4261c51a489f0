import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import { formatTime } from '../format.ts'
import { useSessionName } from '../overview.ts'
import { linkTo } from '../route.ts'

interface Parent {
  children: ComponentChildren
}

export function Section({ title, actions, children }: Parent & { title: string; actions?: ComponentChildren }): VNode {
  return (
    <section class="section" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {actions}
      </header>
      {children}
    </section>
  )
}

export function Table({ columns, children }: Parent & { columns: string[] }): VNode {
  return (
    <div class="card table">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  )
}

/** Named values. Those that are missing are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  )
}

/** What is inside exists, and so loads, only while it is open. */
export function Disclosure({ summary, children }: Parent & { summary: ComponentChildren }): VNode {
  const [isOpen, setIsOpen] = useState(false)
  return (
    <details onToggle={({ currentTarget }) => setIsOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && <div class="disclosed">{children}</div>}
    </details>
  )
}

export function Time({ at }: { at: number }): VNode {
  return <time dateTime={new Date(at).toISOString()}>{formatTime(at)}</time>
}

export function SessionLink({ id }: { id: string }): VNode {
  return <a href={linkTo('sessions', { session: id })}>{useSessionName(id)}</a>
}

const itemsAtOnce = 100

/** A list that may be very long. */
export function Items<Item>({ items, children }: { items: Item[]; children(item: Item): VNode }): VNode {
  const [count, setCount] = useState(itemsAtOnce)
  return (
    <>
      <ul class="card list">{items.slice(0, count).map(children)}</ul>
      {items.length > count && (
        <button type="button" class="quiet" onClick={() => setCount(count * 4)}>
          Show more of the other {(items.length - count).toLocaleString()}
        </button>
      )}
    </>
  )
}
