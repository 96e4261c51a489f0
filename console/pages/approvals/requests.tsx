import type { VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { agentNames, loadAgents } from '../../agents.ts'
import { host } from '../../api/host.ts'
import type { Answered, Approval } from '../../api/types.ts'
import { counted, escapeInvisible, formatJson } from '../../format.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { useOverview } from '../../overview.ts'
import { Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { Disclosure, Facts, SessionLink, Time } from '../../ui/layout.tsx'
import { AnswerForm } from './answer-form.tsx'

const maxShown = 20
/** When the list changes, another request may have slid under a click that was meant for the last. */
const settleMs = 400

export function Requests({ approvals }: { approvals: Approval[] }): VNode {
  const { reload } = useOverview().approvals
  const [answered, setAnswered] = useState<Answered | string>()
  const list = useRef<HTMLDivElement>(null)
  const onAnswered = (reply: Answered | string): void => {
    setAnswered(reply)
    // The button that had the focus is about to go.
    list.current?.focus({ preventScroll: true })
    void reload()
  }
  return (
    <div class="stack requests" ref={list} tabIndex={-1}>
      <Problem error={typeof answered === 'string' && answered} />
      {typeof answered === 'object' && answered.requires_continue && (
        <p role="status" class="note warn">
          You allowed the call, but the host that asked has stopped. Nothing ran: the call has to be made again.
        </p>
      )}
      {approvals.slice(0, maxShown).map((approval, position) => (
        <Request key={approval.id} approval={approval} position={position} onAnswered={onAnswered} />
      ))}
      {approvals.length > maxShown && <p class="muted">And {counted(approvals.length - maxShown, 'later request')}.</p>}
    </div>
  )
}

interface RequestProps {
  approval: Approval
  position: number
  onAnswered(reply: Answered | string): void
}

function Request({ approval, position, onAnswered }: RequestProps): VNode {
  const { method, target, title, input, sub_agent, user, session_id, action_id } = approval
  const [settledAt, setSettledAt] = useState<number>()
  useEffect(() => {
    const timer = setTimeout(() => setSettledAt(position), settleMs)
    return () => clearTimeout(timer)
  }, [position])

  return (
    <article class="card stack request" aria-label={`Request for ${method}`}>
      <header class="row">
        <h3 class="mono">{method}</h3>
        {approval.dangerous && <span class="tag warn">use care</span>}
        <span class="muted grow">
          Asked by {sub_agent && <AskingAgent {...approval} />} user {user}, in <SessionLink id={session_id} />
        </span>
        <span class="muted small">
          Expires at <Time at={approval.expires_at} />
        </span>
      </header>
      {target && <pre class="code">{escapeInvisible(target)}</pre>}
      {approval.scopes.length === 1 && <p class="note warn">{escapeInvisible(title)}</p>}
      {approval.asker_has_gone && (
        <p class="note warn">
          The host that asked has stopped, so nothing will run now. If you allow it, the session's next such call goes
          through unasked.
        </p>
      )}
      <Arguments input={input} target={target} />
      {action_id.startsWith('cell_') && <AskingCell session={session_id} cell_id={action_id} />}
      <AnswerForm approval={approval} isReady={settledAt === position} onAnswered={onAnswered} />
    </article>
  )
}

/** Never folded away: a person must see all that they approve. */
function Arguments({ input, target }: Pick<Approval, 'input' | 'target'>): VNode {
  const named = typeof input === 'object' && input !== null ? Object.entries(input) : [['input', input] as const]
  const alreadyShown = named.find(([, value]) => target && value === target)
  const shown = named
    .filter((each) => each !== alreadyShown)
    .map(([name, value]) => [
      escapeInvisible(name),
      <pre key={name}>{escapeInvisible(typeof value === 'string' ? value || '""' : formatJson(value))}</pre>,
    ])
  return <Facts facts={Object.fromEntries(shown)} />
}

/** By the name that its session's page gives it. */
function AskingAgent({ session_id, action_id, sub_agent }: Approval): VNode {
  const name = useLoad([action_id], async () => {
    const isCell = action_id.startsWith('cell_')
    const frame = isCell ? (await host.view(session_id, 'kernel.cell', { cell_id: action_id })).frame_id : action_id
    return agentNames(await loadAgents(session_id)).get(frame)
  })
  return <>the child agent {escapeInvisible(name.value ?? sub_agent ?? '')} of</>
}

function AskingCell({ session, cell_id }: { session: string; cell_id: string }): VNode {
  const cell = useLoad([session, cell_id], () => host.view(session, 'kernel.cell', { cell_id }))
  return (
    <WhenLoaded loaded={cell}>
      {({ execution_count, code }) => (
        <Disclosure summary={`From cell ${execution_count ?? cell_id}`}>
          <pre class="code">{escapeInvisible(code)}</pre>
        </Disclosure>
      )}
    </WhenLoaded>
  )
}
