import type { ComponentChildren, VNode } from 'preact'

interface FormProps {
  label: string
  /** Gets the named fields, trimmed. */
  onSubmit(fields: Record<string, string>): void
  children: ComponentChildren
}

export function Form({ label, onSubmit, children }: FormProps): VNode {
  return (
    <form
      class="row form"
      aria-label={label}
      onSubmit={(event) => {
        event.preventDefault()
        const fields = [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()])
        onSubmit(Object.fromEntries(fields))
      }}
    >
      {children}
    </form>
  )
}

/** A box that narrows a list as it is typed in. `onFind` gets its text, trimmed. */
export function Find({ label, onFind }: { label: string; onFind(text: string): void }): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder="Find"
      onInput={({ currentTarget }) => onFind(currentTarget.value.trim())}
    />
  )
}
