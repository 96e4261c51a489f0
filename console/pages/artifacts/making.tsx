import type { VNode } from 'preact'
import type { Lineage } from '../../api/types.ts'
import { escapeInvisible } from '../../format.ts'
import { Text } from '../../outputs/text.tsx'
import { linkTo } from '../../route.ts'
import { Disclosure, Section, Table, Time } from '../../ui/layout.tsx'
import { offer } from './bytes.ts'

interface Props {
  session: string
  version: Lineage
}

/** What is not known of a version comes first, and then all that is. */
export function Making({ session, version }: Props): VNode {
  const { complete, gaps, inputs, retrievals, code, producer_inferred } = version
  return (
    <>
      {!complete && (
        <Section title="What is not known">
          {gaps.map((gap) => (
            <p key={gap} class="note warn">
              {gap}
            </p>
          ))}
        </Section>
      )}
      {version.steps.length > 0 && <Steps {...version} />}
      {inputs.length > 0 && <Inputs session={session} version={version} />}
      {retrievals.length > 0 && <Responses retrievals={retrievals} />}
      {code !== null && (
        <Disclosure summary={producer_inferred ? 'The whole cell that wrote it' : 'The cell named as its source'}>
          <Text class="code" text={code} />
        </Disclosure>
      )}
    </>
  )
}

function Steps({ steps, script, filename }: Lineage): VNode {
  const save = (
    <button type="button" onClick={() => offer([script], `${filename}.py`)}>
      Save the script
    </button>
  )
  return (
    <Section title="The steps that made it" actions={save}>
      <ol class="steps">
        {steps.map(({ code, language }, position) => (
          <li key={position}>
            {language === 'r' && <span class="tag">R</span>}
            <Text class="code" text={code} />
          </li>
        ))}
      </ol>
    </Section>
  )
}

function Inputs({ session, version: { inputs } }: Props): VNode {
  return (
    <Section title="Inputs">
      <Table columns={['File', 'How it is known', 'SHA-256']}>
        {inputs.map(({ version_id, filename = version_id, external, basis, checksum }) => (
          <tr key={version_id}>
            <td class="wraps">
              <a href={external ? undefined : linkTo('artifacts', { session, version: version_id })}>
                {escapeInvisible(filename)}
              </a>
            </td>
            <td class="muted">{basis}</td>
            <td class="mono wraps">{checksum ?? 'In another session'}</td>
          </tr>
        ))}
      </Table>
    </Section>
  )
}

function Responses({ retrievals }: Pick<Lineage, 'retrievals'>): VNode {
  return (
    <Section title="Database responses">
      <Table columns={['Database', 'Request', 'Retrieved', 'SHA-256']}>
        {retrievals.flatMap(({ database, retrieved_at, responses }) =>
          responses.map(({ url, sha256 }) => (
            <tr key={`${retrieved_at} ${url}`}>
              <td>{database}</td>
              <td class="mono fills" title={url}>
                {url}
              </td>
              <td class="muted">
                <Time at={retrieved_at} />
              </td>
              <td class="mono wraps">{sha256}</td>
            </tr>
          )),
        )}
      </Table>
    </Section>
  )
}
