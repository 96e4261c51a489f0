import type { VNode } from 'preact'
import type { Lineage } from '../../api/types.ts'
import { Code } from '../../code/code.tsx'
import { escapeInvisible } from '../../format.ts'
import { Disclosure, Items, Section, Time } from '../../ui/layout.tsx'

interface Props {
  version: Lineage
  linkToVersion(id: string): string
}

const bases: Record<Lineage['inputs'][number]['basis'], string> = {
  declared: 'named when it was saved',
  restored: 'restored from',
  materialised: 'copied from',
  read: 'read by a step',
  watched: 'probably read by a step',
  received: 'given to a step',
}

export function showEntry(id: string): void {
  document.getElementById(id)?.focus()
}

/** All that is known of how a version was made. */
export function Making({ version, linkToVersion }: Props): VNode {
  const { steps, inputs, retrievals, remote_jobs, code, producer_inferred } = version
  return (
    <>
      {steps.length > 0 && (
        <Section title="The steps that made it">
          <div class="steps">
            <Items items={steps}>
              {({ code, language }) => (
                <li>
                  {language === 'r' && <span class="tag">R</span>}
                  <Code code={code} language={language} />
                </li>
              )}
            </Items>
          </div>
        </Section>
      )}
      {inputs.length > 0 && (
        <Section title="Inputs">
          <Items items={inputs}>
            {({ version_id, filename = version_id, external, basis, checksum }) => (
              <li>
                <a href={external ? undefined : linkToVersion(version_id)}>{escapeInvisible(filename)}</a>{' '}
                <span class="muted">{bases[basis]}</span>
                <p class="hash">{checksum ?? 'In another session'}</p>
              </li>
            )}
          </Items>
        </Section>
      )}
      {retrievals.length > 0 && (
        <Section title="Database responses">
          <Items items={retrievals}>{(retrieval) => <Response {...retrieval} />}</Items>
        </Section>
      )}
      {remote_jobs.length > 0 && (
        <Section title="Remote jobs">
          <Items items={remote_jobs}>
            {({ service, host, remote_dir }) => (
              <li>
                {service} on {host}
                <p class="hash">{remote_dir}</p>
              </li>
            )}
          </Items>
        </Section>
      )}
      {code !== null && (
        <Disclosure summary={producer_inferred ? 'The whole cell that wrote it' : 'The cell named as its source'}>
          <Code code={code} />
        </Disclosure>
      )}
    </>
  )
}

function Response({ database, query, retrieved_at, responses, response_sha256 }: Lineage['retrievals'][number]): VNode {
  return (
    <li id={response_sha256} tabIndex={-1}>
      <strong>{database}</strong> {escapeInvisible(query)}{' '}
      <span class="muted">
        at <Time at={retrieved_at} />
      </span>
      {responses.map(({ url, sha256 }) => (
        <div key={`${url} ${sha256}`}>
          <p class="hash">{url}</p>
          <p class="hash">SHA-256 {sha256}</p>
        </div>
      ))}
    </li>
  )
}
