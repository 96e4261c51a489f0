import type { EditorView } from '@codemirror/view'
import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { type Agent, isAtWork } from '../../agents.ts'
import { host } from '../../api/host.ts'
import type { SessionSummary } from '../../api/types.ts'
import { complete } from '../../code/completion.ts'
import { Editor } from '../../code/editor.tsx'
import { useAction } from '../../hooks/use-action.ts'
import { Problem } from '../../ui/feedback.tsx'

interface Props {
  session: SessionSummary
  agents: Agent[]
  onSent(): void
}

export function Composer({ session: { id, owner, target }, agents, onSent }: Props): VNode {
  // So that neither a look at another page nor a reload loses what was typed.
  const draftKey = `labhost-draft-${id}`
  const [code, setCode] = useState(sessionStorage.getItem(draftKey) ?? '')
  const [language, setLanguage] = useState(sessionStorage.getItem(`${draftKey}-language`) ?? 'python')
  const box = useRef<EditorView>(null)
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
    await host
      .call(id, 'kernel.execute', { code, wait: 0, language: language === 'r' ? language : undefined })
      .catch(async (error) => {
        if (!(await hasArrived(attempt).catch(() => false))) throw error
      })
  }

  function run(): void {
    const sent = sessionStorage.getItem(draftKey)
    if (!sent?.trim()) return
    running.run(async () => {
      await sendOnce(sent)
      unconfirmed.current = undefined
      if (sessionStorage.getItem(draftKey) === sent)
        box.current?.dispatch({ changes: { from: 0, to: box.current.state.doc.length } })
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
      <Editor
        view={box}
        code={code}
        language={language}
        complete={(context) => complete(id, language, context).catch(() => null)}
        onEdit={edit}
        onRun={run}
      />
      <Problem error={running.error ?? interrupting.error} />
      <div class="row">
        <select
          aria-label="Language"
          value={language}
          onChange={({ currentTarget: { value } }) => {
            sessionStorage.setItem(`${draftKey}-language`, value)
            setLanguage(value)
          }}
        >
          <option value="python">Python</option>
          <option value="r">R</option>
        </select>
        <span class="small muted grow">
          Shift+Enter runs it, and Tab completes.
          {!owner && ` That resumes the session here${target ? '' : ', with no variables'}.`}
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
