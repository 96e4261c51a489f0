import type { VNode } from 'preact'
import { host } from '../../api/host.ts'
import type { CanaryResult } from '../../api/types.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { linkTo } from '../../route.ts'
import { Empty, WhenLoaded } from '../../ui/feedback.tsx'
import { Facts, Section, Table, Time } from '../../ui/layout.tsx'
import { Status } from '../../ui/status.tsx'
import { History, RunCanary, useCanaryHistory } from './canary.tsx'
import { Operation } from './operation.tsx'

export function Database({ id, chosen }: { id: string; chosen?: string }): VNode {
  const described = useLoad([id], () => host.view(undefined, 'science.describe', { database: id }))
  const history = useCanaryHistory(30, id)
  // A search and a fetch are probed together.
  const checksOf = (operation: string) =>
    (history.value ?? []).flatMap(({ checked_at, operations = [] }) =>
      operations.flatMap(({ name, status }) => (name.split(', ').includes(operation) ? { status, checked_at } : [])),
    )
  return (
    <div class="page">
      <WhenLoaded loaded={described}>
        {({ source, summary, licence, cite, operations }) => {
          const shown = operations.find(({ name }) => name === chosen) ?? operations[0]
          return (
            <>
              <h1>{source}</h1>
              <Facts facts={{ Holds: summary, Licence: licence, Cite: cite }} />
              <div class="browser">
                <nav class="files" aria-label="Operations">
                  {operations.map(({ name }) => (
                    <a
                      key={name}
                      href={linkTo('databases', { database: id, operation: name })}
                      aria-current={name === shown?.name}
                    >
                      <span class="mono">{name}</span>
                      <History checks={checksOf(name).slice(0, 14)} />
                    </a>
                  ))}
                </nav>
                {shown && <Operation key={shown.name} database={id} operation={shown} />}
              </div>
              <Section title="The canary's history" actions={<RunCanary database={id} />}>
                <WhenLoaded loaded={history}>{(checks) => <Checks checks={checks} />}</WhenLoaded>
              </Section>
            </>
          )
        }}
      </WhenLoaded>
    </div>
  )
}

function Checks({ checks }: { checks: CanaryResult[] }): VNode {
  if (checks.length === 0) return <Empty title="It has never been checked" />
  return (
    <Table columns={['Time', 'Status', 'Release', 'What it found']}>
      {checks.map(({ checked_at, status, mirrored, release, message, changes = [] }) => (
        <tr key={checked_at}>
          <td class="muted">
            <Time at={checked_at} />
          </td>
          <td>
            <Status status={status} /> {mirrored && <span class="tag">on a mirror</span>}
          </td>
          <td>{release}</td>
          <td class="wraps">{[message, ...changes].join('\n')}</td>
        </tr>
      ))}
    </Table>
  )
}
