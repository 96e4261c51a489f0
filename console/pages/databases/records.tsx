import type { VNode } from 'preact'
import type { Result } from '../../api/types.ts'
import { counted, formatJson } from '../../format.ts'
import { Empty } from '../../ui/feedback.tsx'
import { Facts, Table, Time } from '../../ui/layout.tsx'

const maxRows = 200

export function Records({
  results,
  total,
  source,
  query,
  warnings,
  provenance,
  genome_build,
}: Result<'science.run'>): VNode {
  const rows = results.slice(0, maxRows)
  const columns = [...new Set(rows.flatMap(({ attributes }) => Object.keys(attributes)))]
  return (
    <>
      {warnings.map((warning) => (
        <p key={warning} class="note warn">
          {warning}
        </p>
      ))}
      {rows.length === 0 ? (
        <Empty title={`${source} found nothing for "${query}"`} />
      ) : (
        <div class="records">
          <Table columns={['Id', 'Title', ...columns]}>
            {rows.map(({ id, title, url, attributes }, position) => (
              <tr key={position}>
                <td class="mono">
                  <a href={/^https?:\/\//i.test(url) ? url : undefined} target="_blank" rel="noreferrer">
                    {id}
                  </a>
                </td>
                {[title, ...columns.map((name) => attributes[name])].map((value, column) => (
                  <td key={column}>
                    <div>{asText(value)}</div>
                  </td>
                ))}
              </tr>
            ))}
          </Table>
        </div>
      )}
      <Facts
        facts={{
          Shown: `${counted(rows.length, 'record')} of ${(total ?? results.length).toLocaleString()}`,
          Assembly: genome_build,
          Release: provenance.release,
          Retrieved: <Time at={provenance.retrieved_at} />,
          Request: <pre>{provenance.request_url}</pre>,
          'SHA-256': <pre>{provenance.response_sha256}</pre>,
        }}
      />
    </>
  )
}

function asText(value: unknown): string {
  if (Array.isArray(value)) return value.map(asText).join(', ')
  return typeof value === 'object' && value ? formatJson(value) : String(value ?? '')
}
