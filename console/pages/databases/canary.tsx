import type { VNode } from 'preact'
import { host } from '../../api/host.ts'
import type { CanaryResult } from '../../api/types.ts'
import { formatTime } from '../../format.ts'
import { type Loaded, useLoad } from '../../hooks/use-load.ts'
import { useObservable } from '../../store.ts'
import { Problem } from '../../ui/feedback.tsx'
import { Mark } from '../../ui/status.tsx'
import { canaryRun, runCanary } from './trials.ts'

/** Newest first. */
export function useCanaryHistory(limit: number, database?: string): Loaded<CanaryResult[]> {
  const request = { limit, databases: database ? [database] : undefined }
  const load = async (): Promise<CanaryResult[]> =>
    (await host.view(undefined, 'science.canary_history', request)).connectors
  return useLoad([database], load, { everyMs: 30_000, revision: useObservable(canaryRun).value.ended })
}

export function RunCanary({ database }: { database?: string }): VNode {
  const { isRunning, error } = useObservable(canaryRun).value
  return (
    <>
      <Problem error={error} />
      <button type="button" aria-disabled={isRunning} onClick={() => runCanary(database ? [database] : undefined)}>
        {isRunning ? 'Checking…' : 'Run the canary'}
      </button>
    </>
  )
}

export function History({ checks }: { checks: Pick<CanaryResult, 'status' | 'checked_at'>[] }): VNode {
  return (
    <span class="history">
      {checks.toReversed().map(({ status, checked_at }) => (
        <Mark key={checked_at} status={status} label={`${status} at ${formatTime(checked_at)}`} />
      ))}
    </span>
  )
}
