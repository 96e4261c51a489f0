import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { hasCode } from '../../../sdk/error-codes.ts'
import { agentNames, loadAgents } from '../../agents.ts'
import { host } from '../../api/host.ts'
import type { SessionSummary } from '../../api/types.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { useOverview } from '../../overview.ts'
import { linkTo } from '../../route.ts'
import { useTimeline } from '../../timeline/timeline.ts'
import { TimelineView } from '../../timeline/view.tsx'
import { Empty, WhenLoaded } from '../../ui/feedback.tsx'
import { Status } from '../../ui/status.tsx'
import { Requests } from '../approvals/requests.tsx'
import { Composer } from './composer.tsx'
import { KernelPanel } from './kernel.tsx'
import { Agents, Jobs, Plan } from './progress.tsx'

export function Session({ id, isResumed }: { id: string; isResumed: boolean }): VNode {
  const session = useLoad([id], () => host.session(id), { everyMs: 2000 })
  return (
    <div class="session">
      {isResumed && (
        <p role="status" class="note warn">
          A session already had that name, so this is that one, and no new one.
        </p>
      )}
      <WhenLoaded loaded={session}>
        {(summary) =>
          hasCode(session.error, 'not_found') ? <Empty title="Deleted" /> : <SessionView session={summary} />
        }
      </WhenLoaded>
    </div>
  )
}

function SessionView({ session }: { session: SessionSummary }): VNode {
  const { id, name, owner, project } = session
  const { approvals } = useOverview()
  const timeline = useTimeline(id)
  const { revisions } = timeline
  const [cellsSent, setCellsSent] = useState(0)
  const children = useLoad([id], () => loadAgents(id), {
    revision: `${revisions.agents} ${owner}`,
  })

  return (
    <>
      <header class="row">
        <h1 class="clipped">{name ?? id}</h1>
        <Status status={owner ? 'live' : 'closed'} />
        <span class="muted clipped grow">
          Project {project}
          {session.target && `, on ${session.target}`}
        </span>
        <a href={linkTo('artifacts', { session: id, only: id })}>Its artifacts</a>
        <a href={linkTo('audit', { session: id })}>Its audit</a>
      </header>
      <div class="session-columns">
        <div class="main-column">
          <TimelineView session={session} timeline={timeline} agents={agentNames(children.value)} jumps={cellsSent} />
          <Requests approvals={approvals.value?.filter(({ session_id }) => session_id === id) ?? []} />
          <Composer session={session} agents={children.value ?? []} onSent={() => setCellsSent(cellsSent + 1)} />
        </div>
        <aside aria-label="About this session">
          <Plan session={id} revision={revisions.plan} />
          <Agents session={id} agents={children} />
          <Jobs session={id} revision={revisions.jobs} />
          <KernelPanel session={session} revision={revisions.kernel} />
        </aside>
      </div>
    </>
  )
}
