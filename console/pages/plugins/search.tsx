import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { host } from '../../api/host.ts'
import type { Result } from '../../api/types.ts'
import { counted } from '../../format.ts'
import { useAction } from '../../hooks/use-action.ts'
import { Empty, Problem } from '../../ui/feedback.tsx'
import { Form } from '../../ui/form.tsx'
import { Section, Table } from '../../ui/layout.tsx'
import type { Database } from './connectors.tsx'
import { trialSession } from './trial-session.ts'

type Found = Result<'science.search'>

export function Search({ databases }: { databases: Database[] }): VNode {
  const [chosen, setChosen] = useState(0)
  const example = databases[chosen]?.example.query ?? ''
  const searching = useAction<Found>()
  return (
    <Section title="Try a search">
      <Form
        label="Search"
        onSubmit={({ database = '', query }) =>
          searching.run(async () =>
            host.call(await trialSession(), 'science.search', { database, query: query || example, fresh: true }),
          )
        }
      >
        <select
          name="database"
          aria-label="Database"
          onChange={(event) => setChosen(event.currentTarget.selectedIndex)}
        >
          {databases.map(({ id }) => (
            <option key={id}>{id}</option>
          ))}
        </select>
        <input name="query" type="search" aria-label="Query" placeholder={example} class="grow" />
        <button type="submit" class="primary" disabled={searching.isBusy}>
          {searching.isBusy ? 'Searching…' : 'Search'}
        </button>
      </Form>
      <Problem error={searching.error} />
      {searching.value && <Results {...searching.value} />}
    </Section>
  )
}

function Results({ results, total, source, query, warnings }: Found): VNode {
  return (
    <>
      {warnings.map((warning) => (
        <p key={warning} class="note warn">
          {warning}
        </p>
      ))}
      {results.length === 0 ? (
        <Empty title={`${source} found nothing for "${query}"`} />
      ) : (
        <>
          <Table columns={['Id', 'Title']}>
            {results.map(({ id, title, url }) => (
              <tr key={id}>
                <td class="mono">
                  <a href={/^https?:\/\//i.test(url) ? url : undefined} target="_blank" rel="noreferrer">
                    {id}
                  </a>
                </td>
                <td class="fills" title={title}>
                  {title}
                </td>
              </tr>
            ))}
          </Table>
          <p class="small muted">
            {counted(results.length, 'result')} {total !== null && `of ${total.toLocaleString()} `}from {source}
          </p>
        </>
      )}
    </>
  )
}
