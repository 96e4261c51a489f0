import { inert } from '#lib/wording'
import type { HostEvent, SessionHandle } from '#sdk'
import { HostError, messageOf } from '#sdk/errors'
import type { Report } from '../../plugins/delegation/methods.ts'
import { isFinished, type OutputChange } from '../../plugins/kernel/contract.ts'
import type { ToolCall } from '../../plugins/llm/contract.ts'
import { onStopRequest } from '../exit.ts'
import { tell } from '../print.ts'
import { Terminal } from './terminal.ts'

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

/** Shows, on stderr, the root agent's steps in full, and when each of its descendants starts and ends. */
class Steps {
  readonly #rootId: string
  readonly #terminal = new Terminal(process.stderr)
  readonly #names = new Map<unknown, string>()
  /** A cell that fails shows its own traceback. */
  #hasShownCell = false

  constructor(rootId: string) {
    this.#rootId = rootId
  }

  show(event: HostEvent): void {
    if (event.data.frame_id === this.#rootId) this.#showRoot(event)
    else this.#showChild(event)
  }

  #showRoot({ type, data }: HostEvent): void {
    if (type === 'agent_step') {
      this.#hasShownCell = false
      this.#tell(`Step ${data.step}`)
      quote('  ', String(data.text).trim())
      for (const call of data.tool_calls as ToolCall[]) quote('  > ', describeCall(call))
    } else if (type === 'cell_output') {
      for (const change of data.changes as OutputChange[]) this.#terminal.show(change)
    } else if (type === 'cell_status' && isFinished(String(data.status))) {
      this.#hasShownCell = true
      this.#terminal.endCell()
    } else if (type === 'cell_notice') {
      this.#tell(String(data.message))
    } else if (type === 'agent_tool_failed' && !(data.tool === 'run_cell' && this.#hasShownCell)) {
      quote('  ! ', String(data.message))
    }
  }

  #showChild({ type, data }: HostEvent): void {
    if (type === 'agent_started') {
      this.#names.set(data.frame_id, `Child ${this.#names.size + 1}${data.name ? ` (${data.name})` : ''}`)
      this.#tell(`${this.#names.get(data.frame_id)} started.`)
    } else if (type === 'agent_ended') {
      const name = this.#names.get(data.frame_id) ?? 'A queued child'
      this.#tell(`${name} ended: ${data.status}, ${data.stop_reason}, after ${data.steps} step(s).`)
    }
  }

  #tell(message: string): void {
    this.#terminal.endLines()
    tell(inert(message))
  }
}

function describeCall({ name, input }: ToolCall): string {
  const code = (input as { code?: unknown } | null)?.code
  return name === 'run_cell' && typeof code === 'string' ? code.trim() : `${name} ${JSON.stringify(input)}`
}

function quote(margin: string, text: string): void {
  for (const line of text ? text.split(/\r?\n/) : []) process.stderr.write(`${margin}${inert(line)}\n`)
}
