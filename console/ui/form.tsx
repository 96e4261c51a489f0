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
