import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { host } from '../../api/host.ts'
import type { Result, SessionSummary } from '../../api/types.ts'
import { useAction } from '../../hooks/use-action.ts'
import { Problem } from '../../ui/feedback.tsx'
import { isAtWork } from './progress.tsx'

const maxRows = 12

interface Props {
  session: SessionSummary
  agents: Result<'children'>
  onSent(): void
}

export function Composer({ session: { id, owner, target }, agents, onSent }: Props): VNode {
  // So that neither a look at another page nor a reload loses what was typed.
  const draftKey = `labhost-draft-${id}`
  const [code, setCode] = useState(sessionStorage.getItem(draftKey) ?? '')
  const box = useRef<HTMLTextAreaElement>(null)
  /** Code whose reply never came, and the newest cell before it was sent. */
  const unconfirmed = useRef<{ code: string; after?: string } | undefined>(undefined)
  const [running, interrupting] = [useAction(), useAction()]

  function edit(next: string): void {
    sessionStorage.setItem(draftKey, next)
    setCode(next)
  }

  async function hasArrived({ code, after }: { code: string; after?: string }): Promise<boolean> {
    for (const { cell_id } of (await host.view(id, 'kernel.cells', {})).cells) {
      if (cell_id === after) break
      if ((await host.view(id, 'kernel.cell', { cell_id })).code === code) return true
    }
    return false
  }

  async function sendOnce(code: string): Promise<void> {
    if (unconfirmed.current?.code === code && (await hasArrived(unconfirmed.current))) return
    const attempt = { code, after: (await host.view(id, 'kernel.cells', { limit: 1 })).cells[0]?.cell_id }
    unconfirmed.current = attempt
    await host.call(id, 'kernel.execute', { code, wait: 0 }).catch(async (error) => {
      if (!(await hasArrived(attempt).catch(() => false))) throw error
    })
  }

  function run(): void {
    const sent = sessionStorage.getItem(draftKey)
    if (!sent?.trim()) return
    running.run(async () => {
      await sendOnce(sent)
      unconfirmed.current = undefined
      if (sessionStorage.getItem(draftKey) === sent) edit('')
      onSent()
    })
    box.current?.focus()
  }

  /** With no cell of the session's own running, what the operator sees at work is its child agents. */
  async function interrupt(): Promise<void> {
    if ((await host.call(id, 'kernel.interrupt', {})).interrupted) return
    const atWork = agents.filter(isAtWork)
    if (atWork.length === 0) throw new Error('Nothing is running.')
    await Promise.all(atWork.map(({ child_id }) => host.call(id, 'stop_child', { child_id })))
  }

  return (
    <div class="card composer">
      <textarea
        ref={box}
        aria-label="Code"
        placeholder="Python to run in this session"
        rows={Math.min(maxRows, Math.max(2, code.split('\n').length))}
        spellcheck={false}
        autocapitalize="off"
        value={code}
        onInput={({ currentTarget }) => edit(currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || !(event.shiftKey || event.ctrlKey || event.metaKey)) return
          event.preventDefault()
          run()
        }}
      />
      <Problem error={running.error ?? interrupting.error} />
      <div class="row">
        <span class="small muted grow">
          Shift+Enter runs it.{!owner && ` That resumes the session here${target ? '' : ', with no variables'}.`}
        </span>
        <button type="button" disabled={!owner} onClick={() => interrupting.run(interrupt)}>
          Interrupt
        </button>
        <button type="button" class="primary" disabled={running.isBusy || !code.trim()} onClick={run}>
          Run
        </button>
      </div>
    </div>
  )
}
