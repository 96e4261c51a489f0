import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { hasCode } from '../../../sdk/error-codes.ts'
import { messageOf } from '../../../sdk/errors.ts'
import { host } from '../../api/host.ts'
import type { Answer, Answered, Approval } from '../../api/types.ts'
import { escapeInvisible } from '../../format.ts'
import { useAction } from '../../hooks/use-action.ts'
import { Problem } from '../../ui/feedback.tsx'

type Scope = Approval['scopes'][number]

const scopeNames: Record<Scope, string> = {
  once: 'once',
  session: 'for this session',
  project: 'for this project',
  global: 'everywhere',
}

interface Props {
  approval: Approval
  isReady: boolean
  /** A text says why the answer came too late. */
  onAnswered(reply: Answered | string): void
}

export function AnswerForm({ approval, isReady, onAnswered }: Props): VNode {
  const { id, scopes, suggested_patterns } = approval
  const [scope, setScope] = useState<Scope>('once')
  const [patternIndex, setPatternIndex] = useState(0)
  const answering = useAction()

  function tooLate(error: unknown): string {
    if (hasCode(error, 'conflict')) return messageOf(error)
    throw error
  }

  const button = (decision: Answer['decision'], label: string): VNode => (
    <button
      type="button"
      class={decision === 'allow' ? 'primary' : undefined}
      disabled={!isReady || answering.isBusy}
      onClick={() => {
        const pattern = scope === 'once' || patternIndex === 0 ? undefined : suggested_patterns[patternIndex]
        answering.run(() => host.answer(id, { decision, scope, pattern }).catch(tooLate).then(onAnswered))
      }}
    >
      {label}
    </button>
  )

  return (
    <>
      <div class="row">
        {button('allow', 'Allow')}
        {button('deny', 'Deny')}
        <select aria-label="Scope" onChange={({ currentTarget }) => setScope(currentTarget.value as Scope)}>
          {scopes.map((each) => (
            <option key={each} value={each}>
              {scopeNames[each]}
            </option>
          ))}
        </select>
        <label hidden={scope === 'once'} class="row muted">
          when the target is
          <select class="mono" onChange={({ currentTarget }) => setPatternIndex(currentTarget.selectedIndex)}>
            {suggested_patterns.map((pattern) => (
              <option key={pattern}>{escapeInvisible(pattern)}</option>
            ))}
          </select>
        </label>
      </div>
      <Problem error={answering.error} />
    </>
  )
}
