import type { VNode } from 'preact'
import { host } from '../api/host.ts'
import type { HostEvent } from '../api/types.ts'
import { formatJson } from '../format.ts'
import { useLoad } from '../hooks/use-load.ts'
import { Text } from '../outputs/text.tsx'
import { WhenLoaded } from '../ui/feedback.tsx'

type Data = HostEvent['data']
interface Wording {
  text: string
  isWarning?: boolean
  /** What an agent said. */
  quote?: string
}

const wordings: Record<string, (data: Data, agent: string) => Wording> = {
  kernel_started: ({ generation }) => ({ text: generation === 1 ? 'The kernel started' : 'A new kernel started' }),
  kernel_lost: ({ message }) => ({ text: String(message), isWarning: true }),
  notice: ({ message }) => ({ text: String(message), isWarning: true }),
  kernel_setup: ({ message }) => ({ text: String(message) }),
  permission_resolved: ({ tool, status, decided_by }) => ({
    text: `The request for ${tool} was ${spaced(status)}${decided_by ? ` (${decided_by})` : ''}`,
    isWarning: status !== 'allowed',
  }),
  submission_accepted: ({ task_status, verified }, agent) => ({
    text: `${agent} submitted its result as ${task_status}${verified ? '' : ', and it is not verified'}`,
    isWarning: !verified,
  }),
  submission_withdrawn: ({ reason }, agent) => ({
    text: `${agent}'s result was withdrawn: ${reason}`,
    isWarning: true,
  }),
  agent_started: (_, agent) => ({ text: `${agent} started` }),
  agent_step: ({ step, text }, agent) => ({ text: `${agent}, step ${step}`, quote: text ? String(text) : undefined }),
  agent_tool_failed: ({ tool, message }, agent) => ({ text: `${agent}: ${tool} failed. ${message}`, isWarning: true }),
  agent_ended: ({ status, detail }, agent) => ({
    text: `${agent} ended: ${status}. ${detail ?? ''}`,
    isWarning: status !== 'done',
  }),
}

function spaced(name: unknown): string {
  return String(name).replaceAll('_', ' ')
}

/** Any plugin can add a type of event. */
function byName(type: string, { message, reason }: Data): Wording {
  return { text: [spaced(type), message ?? reason].filter(Boolean).join(': '), isWarning: Boolean(reason) }
}

interface Props {
  session: string
  event: HostEvent
  agents: Map<string, string>
}

export function NoteLine({ session, event: { type, data }, agents }: Props): VNode {
  const child = agents.get(String(data.frame_id))
  const { text, isWarning, quote } = wordings[type]?.(data, child ?? 'The agent') ?? byName(type, data)
  return (
    <div class={isWarning ? 'note warn' : 'aside'}>
      {text}
      {quote && <Text class="quote" text={quote} />}
      {type === 'agent_ended' && child && data.stop_reason === 'submitted' && (
        <ChildResult session={session} child_id={String(data.frame_id)} />
      )}
    </div>
  )
}

function ChildResult({ session, child_id }: { session: string; child_id: string }): VNode {
  const result = useLoad([child_id], () => host.view(session, 'child_result', { child_id }))
  return (
    <WhenLoaded loaded={result}>
      {({ output, completion_bullets }) => (
        <>
          <Text class="quote" text={completion_bullets.map((bullet) => `• ${bullet}`).join('\n')} />
          <Text class="code" text={typeof output === 'string' ? output : formatJson(output)} />
        </>
      )}
    </WhenLoaded>
  )
}
