import type { SessionHandle } from '#sdk'
import { HostError, messageOf } from '#sdk/errors'
import type { Report } from '../../plugins/delegation/methods.ts'
import { onStopRequest } from '../exit.ts'
import { tell } from '../print.ts'
import { Steps } from './steps.ts'

/** Runs the session's root agent, and shows its steps as it takes them. */
export async function runAgent(session: SessionHandle, input: object): Promise<Report & { session: string }> {
  const ended = new AbortController()
  onStopRequest(() => ended.abort(new HostError('failed', 'The agent was stopped before it finished.')))
  const shown = showSteps(session, ended.signal).catch(
    (error) => ended.signal.aborted || tell(`Cannot follow the steps: ${messageOf(error)}`),
  )
  try {
    const report = await session.call<Report>('run_agent', input, { signal: ended.signal })
    await shown
    return { session: session.id, ...report }
  } catch (error) {
    throw ended.signal.reason ?? error
  } finally {
    ended.abort()
  }
}

async function showSteps(session: SessionHandle, signal: AbortSignal): Promise<void> {
  const steps = new Steps(session.id)
  for await (const event of session.events({ signal })) {
    steps.show(event)
    if (event.type === 'agent_ended' && event.data.frame_id === session.id) return
  }
}
