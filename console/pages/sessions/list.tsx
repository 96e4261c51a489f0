import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { parseResources } from '../../../client/resources.ts'
import { host } from '../../api/host.ts'
import type { SessionSummary } from '../../api/types.ts'
import { counted } from '../../format.ts'
import { useAction } from '../../hooks/use-action.ts'
import { useOverview } from '../../overview.ts'
import { goTo, linkTo } from '../../route.ts'
import { Empty, Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { Find, Form } from '../../ui/form.tsx'
import { Table, Time } from '../../ui/layout.tsx'
import { Status } from '../../ui/status.tsx'

const maxShown = 200

export function SessionList(): VNode {
  const { sessions } = useOverview()
  const [search, setSearch] = useState('')
  const opening = useAction()
  async function open({ name, target, resources: typed }: Record<string, string>): Promise<void> {
    const resources = typed ? parseResources(typed) : undefined
    if (typed && !(resources && target))
      throw new Error('Resources need a target, and read as cpus=8, memory=64G, time=4h.')
    const earlier = await host.sessions()
    const id = await host.openSession({ name: name || undefined, target: target || undefined, resources })
    goTo('sessions', { session: id, resumed: earlier.some((each) => each.id === id) ? 'yes' : undefined })
    await sessions.reload()
  }
  const matches = ({ id, name, project, user }: SessionSummary): boolean =>
    [id, name, project, user].join(' ').toLowerCase().includes(search.toLowerCase())

  return (
    <div class="page">
      <header class="row">
        <h1 class="grow">Sessions</h1>
        <Find label="Find" onFind={setSearch} />
        <Form label="New session" onSubmit={(fields) => opening.run(() => open(fields))}>
          <input name="name" aria-label="Name" placeholder="Name (optional)" autocomplete="off" />
          <input name="target" aria-label="Target" placeholder="Target (optional)" size={14} />
          <input name="resources" aria-label="Resources" placeholder="cpus=8, time=4h" size={14} />
          <button type="submit" class="primary">
            New session
          </button>
        </Form>
      </header>
      <Problem error={opening.error} />
      <WhenLoaded loaded={sessions}>
        {(all) =>
          all.length === 0 ? (
            <Empty title="No sessions yet">Open one here, or connect an agent with "labhost mcp".</Empty>
          ) : (
            <Rows sessions={all.filter(matches)} />
          )
        }
      </WhenLoaded>
    </div>
  )
}

function Rows({ sessions }: { sessions: SessionSummary[] }): VNode {
  const waiting = new Set(useOverview().approvals.value?.map(({ session_id }) => session_id))
  if (sessions.length === 0) return <Empty title="No session matches" />
  const liveFirst = sessions.toSorted((a, b) => Number(b.owner !== null) - Number(a.owner !== null))
  return (
    <>
      <Table columns={['Session', 'State', 'Held by', 'Project', 'User', 'Opened']}>
        {liveFirst.slice(0, maxShown).map(({ id, name, owner, project, target, user, created_at }) => (
          <tr key={id}>
            <td class="clipped">
              <a href={linkTo('sessions', { session: id })}>{name ?? id}</a>
              {target && <span class="muted"> on {target}</span>}
            </td>
            <td>
              <Status status={waiting.has(id) ? 'awaiting_approval' : owner ? 'live' : 'closed'} />
            </td>
            <td class="muted">{owner}</td>
            <td class="fills" title={project}>
              {project}
            </td>
            <td>{user}</td>
            <td class="muted">
              <Time at={created_at} />
            </td>
          </tr>
        ))}
      </Table>
      {sessions.length > maxShown && (
        <p class="muted">Use Find to reach the {counted(sessions.length - maxShown, 'older session')}.</p>
      )}
    </>
  )
}
