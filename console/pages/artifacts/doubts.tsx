import type { VNode } from 'preact'
import { host } from '../../api/host.ts'
import type { Change, Lineage } from '../../api/types.ts'
import { escapeInvisible } from '../../format.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { WhenLoaded } from '../../ui/feedback.tsx'
import { Items, Section } from '../../ui/layout.tsx'

const wordings: Record<Change['change'], string> = {
  edited: 'has other bytes now',
  gone: 'is gone from the workspace',
  superseded: 'has a later version that differs',
  unchecked: 'cannot be checked from here',
}

interface Props {
  session: string
  version: Lineage
  linkToVersion(id: string): string
}

/** Every reason not to take a version at its word. */
export function Doubts({ session, version: { version_id, complete, gaps }, linkToVersion }: Props): VNode {
  const since = useLoad([version_id], () => host.view(session, 'lineage.changes', { version_id }))
  const again = (
    <button type="button" class="quiet" onClick={since.reload}>
      Check again
    </button>
  )
  return (
    <>
      <Section title="What has changed since" actions={again}>
        <WhenLoaded loaded={since}>
          {({ changes }) =>
            changes.length === 0 ? (
              <p class="note good">
                Nothing: the file and its recorded inputs are as they were. No database was asked again.
              </p>
            ) : (
              <Items items={changes}>
                {({ filename, change, newer_version_id }) => (
                  <li class="warn">
                    {escapeInvisible(filename)} {wordings[change]}.{' '}
                    {newer_version_id && <a href={linkToVersion(newer_version_id)}>See its newest version</a>}
                  </li>
                )}
              </Items>
            )
          }
        </WhenLoaded>
      </Section>
      <Section title="What is not known">
        {complete ? (
          <p class="note good">Nothing: each step and each input was seen.</p>
        ) : (
          <Items items={gaps}>{(gap) => <li class="warn">{gap}</li>}</Items>
        )}
      </Section>
    </>
  )
}
