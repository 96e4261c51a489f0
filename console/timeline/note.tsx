import type { VNode } from 'preact'
import type { HostEvent } from '../api/types.ts'
import { Text } from '../outputs/text.tsx'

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

export function NoteLine({ event: { type, data }, agents }: { event: HostEvent; agents: Map<string, string> }): VNode {
  const agent = agents.get(String(data.frame_id)) ?? 'The agent'
  const { text, isWarning, quote } = wordings[type]?.(data, agent) ?? byName(type, data)
  return (
    <div class={isWarning ? 'note warn' : 'aside'}>
      {text}
      {quote && <Text class="quote" text={quote} />}
    </div>
  )
}
