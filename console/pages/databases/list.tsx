import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { host, orNothing } from '../../api/host.ts'
import type { CanaryResult, Result } from '../../api/types.ts'
import { formatTime } from '../../format.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { linkTo } from '../../route.ts'
import { Empty, Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { Find } from '../../ui/form.tsx'
import { Table } from '../../ui/layout.tsx'
import { Status } from '../../ui/status.tsx'
import { History, RunCanary, useCanaryHistory } from './canary.tsx'

type Catalogue = Result<'science.list_databases'>

export function DatabaseList(): VNode {
  const catalogue = useLoad([], () => orNothing(host.view(undefined, 'science.list_databases', {})))
  const [search, setSearch] = useState('')
  return (
    <div class="page">
      <header class="row">
        <h1 class="grow">Databases</h1>
        <Find label="Find" onFind={(text) => setSearch(text.toLowerCase())} />
        {catalogue.value && <RunCanary />}
      </header>
      <WhenLoaded loaded={catalogue}>
        {(found) => (found ? <Rows {...found} search={search} /> : <Empty title="The science plugin is not loaded" />)}
      </WhenLoaded>
    </div>
  )
}

function Rows({ databases, refused, search }: Catalogue & { search: string }): VNode {
  const history = useCanaryHistory(14)
  const switchedOff = (useLoad([], host.plugins).value?.plugins ?? [])
    .flatMap(({ contributions }) => contributions)
    .filter(({ point, enabled, id }) => point === 'science.connectors' && !enabled && id.includes(search))
  const matches = databases.filter(({ id, source, summary, domain, operations }) =>
    [id, source, summary, domain, ...operations].join(' ').toLowerCase().includes(search),
  )
  return (
    <WhenLoaded loaded={history}>
      {(checks) => (
        <>
          {refused.map(({ id, message }) => (
            <Problem key={id} error={message} />
          ))}
          <Table columns={['Database', 'Source', 'Operations', 'Canary', 'History']}>
            {matches.map((database) => (
              <Row key={database.id} database={database} checks={checks.filter(({ id }) => id === database.id)} />
            ))}
            {switchedOff.map(({ id, flag }) => (
              <tr key={id} class="muted">
                <td class="mono">{id}</td>
                <td colSpan={4}>Off until the host is started with --flag {flag}</td>
              </tr>
            ))}
          </Table>
        </>
      )}
    </WhenLoaded>
  )
}

function Row({ database, checks }: { database: Catalogue['databases'][number]; checks: CanaryResult[] }): VNode {
  const { id, source, summary, operations } = database
  const [last] = checks
  return (
    <tr>
      <td class="mono">
        <a href={linkTo('databases', { database: id })}>{id}</a>
      </td>
      <td title={summary}>{source}</td>
      <td class="wraps">
        {operations.map((operation) => (
          <a key={operation} class="tag" href={linkTo('databases', { database: id, operation })}>
            {operation}
          </a>
        ))}
      </td>
      <td title={last && `${formatTime(last.checked_at)}: ${last.message}`}>
        <Status status={last?.status ?? 'never run'} /> {last?.mirrored && <span class="tag">on a mirror</span>}
      </td>
      <td>
        <History checks={checks} />
      </td>
    </tr>
  )
}
