import type { VNode } from 'preact'
import { useAction } from '../hooks/use-action.ts'
import { Problem } from './feedback.tsx'

export function Stop({ what, stop }: { what: string; stop(): Promise<unknown> }): VNode {
  const stopping = useAction()
  return (
    <>
      <Problem error={stopping.error} />
      <button
        type="button"
        class="quiet"
        aria-label={`Stop ${what}`}
        disabled={stopping.isBusy}
        onClick={() => stopping.run(stop)}
      >
        Stop
      </button>
    </>
  )
}
