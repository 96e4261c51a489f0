import type { VNode } from 'preact'
import { host } from '../../api/host.ts'
import type { Rule } from '../../api/types.ts'
import { escapeInvisible } from '../../format.ts'
import { useAction } from '../../hooks/use-action.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { Empty, Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { SessionLink, Table } from '../../ui/layout.tsx'
import { Status } from '../../ui/status.tsx'

export function Rules({ revision }: { revision?: string }): VNode {
  const rules = useLoad([], host.rules, { everyMs: 5000, revision })
  const removing = useAction()
  const remove = (id: string): void => removing.run(() => host.removeRule(id).then(rules.reload))
  return (
    <>
      <Problem error={removing.error} />
      <WhenLoaded loaded={rules}>
        {(all) =>
          all.length === 0 ? (
            <Empty title="No rules">An answer for a session, a project or everywhere is kept as a rule.</Empty>
          ) : (
            <Table columns={['Decision', 'Method', 'Target', 'Applies to', 'Made by', '']}>
              {all.map((rule) => (
                <RuleRow key={rule.id} rule={rule} onRemove={() => remove(rule.id)} />
              ))}
            </Table>
          )
        }
      </WhenLoaded>
    </>
  )
}

function RuleRow({ rule, onRemove }: { rule: Rule; onRemove(): void }): VNode {
  const { decision, method, target, scope, scope_id, created_by } = rule
  return (
    <tr>
      <td>
        <Status status={decision} />
      </td>
      <td class="mono">{method}</td>
      <td class="mono wraps">{escapeInvisible(target)}</td>
      <td>
        {scope_id ? `${scope} ` : 'everywhere'}
        {scope === 'session' && scope_id ? <SessionLink id={scope_id} /> : scope_id}
      </td>
      <td class="muted">{created_by ?? 'the config'}</td>
      <td class="end">
        {created_by && (
          <button type="button" class="quiet" aria-label={`Remove the rule for ${method}`} onClick={onRemove}>
            Remove
          </button>
        )}
      </td>
    </tr>
  )
}
