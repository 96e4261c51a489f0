import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { host } from '../../api/host.ts'
import type { Rule } from '../../api/types.ts'
import { escapeInvisible } from '../../format.ts'
import { useAction } from '../../hooks/use-action.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { Empty, Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { SessionLink, Table } from '../../ui/layout.tsx'
import { Status } from '../../ui/status.tsx'

/** A removed rule's row stays where it is, and its Undo waits this long, so that a second click meets nothing. */
const settleMs = 1000

export function Rules({ revision }: { revision?: string }): VNode {
  const rules = useLoad([], host.rules, { everyMs: 5000, revision })
  const [removed, setRemoved] = useState<{ rule: Rule; position: number }[]>([])
  const changing = useAction()
  const rows = (rules.value ?? []).filter(({ id }) => !removed.some(({ rule }) => rule.id === id))
  for (const { rule, position } of removed.toSorted((a, b) => a.position - b.position)) rows.splice(position, 0, rule)

  async function toggle(rule: Rule, position: number, isRemoved: boolean): Promise<void> {
    await (isRemoved ? host.addRule(rule) : host.removeRule(rule.id))
    setRemoved(isRemoved ? removed.filter((each) => each.rule !== rule) : [...removed, { rule, position }])
    await Promise.all([rules.reload(), new Promise((resolve) => setTimeout(resolve, settleMs))])
  }

  return (
    <>
      <Problem error={changing.error} />
      <WhenLoaded loaded={rules}>
        {() =>
          rows.length === 0 ? (
            <Empty title="No rules">An answer for a session, a project or everywhere is kept as a rule.</Empty>
          ) : (
            <Table columns={['Decision', 'Method', 'Target', 'Applies to', 'Made by', '']}>
              {rows.map((rule, position) => {
                const isRemoved = removed.some((each) => each.rule === rule)
                const onToggle = (): void => changing.run(() => toggle(rule, position, isRemoved))
                return (
                  <RuleRow
                    key={rule.id}
                    rule={rule}
                    isRemoved={isRemoved}
                    isBusy={changing.isBusy}
                    onToggle={onToggle}
                  />
                )
              })}
            </Table>
          )
        }
      </WhenLoaded>
    </>
  )
}

interface RowProps {
  rule: Rule
  isRemoved: boolean
  isBusy: boolean
  onToggle(): void
}

function RuleRow({ rule, isRemoved, isBusy, onToggle }: RowProps): VNode {
  const { decision, method, target, scope, scope_id, created_by, origin } = rule
  return (
    <tr>
      <td>
        <Status status={isRemoved ? 'removed' : decision} />
      </td>
      <td class="mono">{method}</td>
      <td class="mono wraps">{escapeInvisible(target)}</td>
      <td>
        {scope_id ? `${scope} ` : origin ? 'all calls of that process' : 'everywhere'}
        {scope === 'session' && scope_id ? <SessionLink id={scope_id} /> : scope_id}
      </td>
      <td class="muted wraps">{created_by ?? `the config of ${origin ?? 'this host'}`}</td>
      <td class="end pinned">
        {created_by && (
          <button
            type="button"
            class="quiet"
            aria-label={`${isRemoved ? 'Undo removing' : 'Remove'} the rule for ${method}`}
            aria-disabled={isBusy}
            onClick={onToggle}
          >
            {isRemoved ? 'Undo' : 'Remove'}
          </button>
        )}
      </td>
    </tr>
  )
}
