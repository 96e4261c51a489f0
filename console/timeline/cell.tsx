import type { VNode } from 'preact'
import { useRef } from 'preact/hooks'
import { host } from '../api/host.ts'
import type { Output, SessionSummary } from '../api/types.ts'
import { Code } from '../code/code.tsx'
import { useIsNear } from '../hooks/use-is-near.ts'
import { useLoad } from '../hooks/use-load.ts'
import { Outputs } from '../outputs/outputs.tsx'
import { WhenLoaded } from '../ui/feedback.tsx'
import { Time } from '../ui/layout.tsx'
import { Status } from '../ui/status.tsx'
import { Stop } from '../ui/stop.tsx'
import { Calls, Connections, Notices } from './calls.tsx'
import { type Action, isUnfinished } from './entries.ts'

interface Props {
  cell: Action
  session: SessionSummary
  agents: Map<string, string>
}

/** How often the host stores a running cell's output. */
const storedEveryMs = 2000

export function Cell({ cell, session, agents }: Props): VNode {
  const element = useRef<HTMLElement>(null)
  const isNear = useIsNear(element)
  const wasRunning = useRef(true)
  const stored = useLoad([cell.key], () => host.view(session.id, 'kernel.cell', { cell_id: cell.key }), {
    isPaused: !isNear,
    // A host that dies sends no last event, but its cells are marked as lost once it is missed.
    revision: `${cell.revision} ${session.owner}`,
    everyMs: wasRunning.current && cell.status === 'running' && !cell.live ? storedEveryMs : undefined,
  })
  const isFinal = stored.value !== undefined && !isUnfinished(stored.value.status)
  wasRunning.current = !isFinal

  // Kept past the cell's end, until the stored outputs have come.
  const streamed = useRef<Output[] | undefined>(undefined)
  streamed.current = isFinal ? undefined : (cell.live?.outputs ?? streamed.current)

  return (
    <article ref={element} class="card cell" aria-label={`Cell ${stored.value?.execution_count ?? ''}`.trim()}>
      <WhenLoaded loaded={stored}>
        {({
          execution_count,
          frame_id,
          created_at,
          status,
          code,
          outputs,
          notices,
          files_written,
          language,
          ran_by,
        }) => (
          <>
            <header class="row small">
              <span class="mono muted">[{execution_count ?? ' '}]</span>
              <Status status={isFinal ? status : cell.status} />
              {frame_id !== session.id && <span class="tag">{agents.get(frame_id) ?? 'child agent'}</span>}
              {language === 'r' && <span class="tag">R</span>}
              <span class="grow" />
              {frame_id === session.id && !isFinal && session.owner && (
                <Stop what="this cell" stop={() => host.call(session.id, 'kernel.interrupt', { cell_id: cell.key })} />
              )}
              {ran_by && <span class="muted">{`${ran_by.user}, through ${ran_by.surface}`}</span>}
              <span class="muted">
                <Time at={created_at} />
              </span>
            </header>
            <Code code={code} language={language} />
            <Outputs outputs={streamed.current ?? outputs} />
            <Notices notices={isFinal ? notices : cell.notices} />
            <Calls action={cell} isLive={!isFinal} />
            <Connections action={cell} />
            {files_written.length > 0 && <footer class="small muted clipped">Wrote {files_written.join(', ')}</footer>}
          </>
        )}
      </WhenLoaded>
    </article>
  )
}
