import type { ComponentChildren, VNode } from 'preact'
import { type Agent, agentNames, isAtWork } from '../../agents.ts'
import { host, orNothing } from '../../api/host.ts'
import type { Result } from '../../api/types.ts'
import { formatTime } from '../../format.ts'
import { type Loaded, useLoad } from '../../hooks/use-load.ts'
import { WhenLoaded } from '../../ui/feedback.tsx'
import { Section } from '../../ui/layout.tsx'
import { Mark } from '../../ui/status.tsx'
import { Stop } from '../../ui/stop.tsx'

interface Props {
  session: string
  revision: number
}

export function Plan({ session, revision }: Props): VNode {
  const plan = useLoad([session], () => orNothing(host.view(session, 'plan_read', {})), { revision })
  return (
    <Panel title="Plan" loaded={plan} heading={plan.value ? `${plan.value.title} (${plan.value.status})` : undefined}>
      {plan.value?.steps.map(({ id, title, status, note }) => (
        <Item key={id} status={status} title={status === 'skipped' ? `${title} (skipped)` : title} details={[note]} />
      ))}
    </Panel>
  )
}

export function Agents({ session, agents }: { session: string; agents: Loaded<Agent[]> }): VNode {
  const byFrame = new Map(agents.value?.map((agent) => [agent.frame_id, agent]))
  return (
    <Panel title="Child agents" loaded={agents}>
      {[...agentNames(agents.value)].map(([child_id, name]) => {
        const { status, request, detail } = byFrame.get(child_id) as Agent
        return (
          <Item key={child_id} status={status} title={`${name}: ${status}`} details={[request, detail]}>
            {isAtWork({ status }) && <Stop what={name} stop={() => host.call(session, 'stop_child', { child_id })} />}
          </Item>
        )
      })}
    </Panel>
  )
}

export function Jobs({ session, revision }: Props): VNode {
  const load = (): Promise<Result<'jobs.last_known'> | null> =>
    orNothing(host.view(session, 'jobs.last_known', { limit: 20 }))
  const jobs = useLoad([session], load, { revision, everyMs: 15_000 })
  return (
    <Panel title="The project's jobs" loaded={jobs}>
      {jobs.value?.map(({ job_id, name, command, target, status, reason, poll_error, ended_at, checked_at }) => (
        <Item
          key={job_id}
          status={status}
          title={name ?? command}
          details={[`${status} on ${target}, as of ${formatTime(ended_at ?? checked_at)}`, reason, poll_error]}
        />
      ))}
    </Panel>
  )
}

interface PanelProps {
  title: string
  heading?: string
  loaded: Loaded<unknown>
  children?: ComponentChildren[]
}

function Panel({ title, heading, loaded, children = [] }: PanelProps): VNode {
  return (
    <Section title={title}>
      {heading && <h3>{heading}</h3>}
      <WhenLoaded loaded={loaded}>
        {() => (children.length > 0 ? <ul class="items">{children}</ul> : <p class="muted">None</p>)}
      </WhenLoaded>
    </Section>
  )
}

interface ItemProps {
  status: string
  title: string
  details: (string | null)[]
  children?: ComponentChildren
}

function Item({ status, title, details, children }: ItemProps): VNode {
  return (
    <li>
      <Mark status={status} />
      <div class="wraps">
        {title}
        {details.filter(Boolean).map((detail) => (
          <p key={detail} class="small muted">
            {detail}
          </p>
        ))}
      </div>
      {children}
    </li>
  )
}
