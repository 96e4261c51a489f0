import type { VNode } from 'preact'
import { host } from '../../api/host.ts'
import type { Lineage } from '../../api/types.ts'
import { escapeInvisible, formatBytes, formatTime } from '../../format.ts'
import { useAction } from '../../hooks/use-action.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { Text } from '../../outputs/text.tsx'
import { goTo } from '../../route.ts'
import { Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { Facts, Section, Table, Time } from '../../ui/layout.tsx'
import { download } from './bytes.ts'
import { LineageGraph } from './graph.tsx'
import { Preview } from './preview.tsx'

interface Props {
  session: string
  version: Lineage
}

export function Artifact({ session, version_id }: { session: string; version_id: string }): VNode {
  const lineage = useLoad([session, version_id], () => host.view(session, 'lineage', { version_id }))
  return (
    <article class="artifact">
      <WhenLoaded loaded={lineage}>
        {(version) => (
          <>
            <Heading session={session} version={version} />
            <Preview session={session} version={version} />
            <Section title="Lineage">
              <LineageGraph session={session} root={version} />
            </Section>
            {version.code !== null && (
              <Section title={version.producer_inferred ? 'The cell that wrote it' : 'The cell named as its source'}>
                <Text class="code" text={version.code} />
              </Section>
            )}
            {version.script && (
              <Section title="The statements that it needed">
                <Text class="code" text={version.script} />
              </Section>
            )}
            {version.producing_cell_id && !version.complete && (
              <Section title="Why an input may be missing">
                <Text text={version.gaps.join('\n')} />
              </Section>
            )}
            {version.retrievals.length > 0 && <Responses retrievals={version.retrievals} />}
            <Facts
              facts={{
                Saved: <Time at={version.created_at} />,
                Type: version.content_type,
                Version: <pre>{version.version_id}</pre>,
                'SHA-256': <pre>{version.checksum}</pre>,
              }}
            />
          </>
        )}
      </WhenLoaded>
    </article>
  )
}

function Heading({ session, version }: Props): VNode {
  const { artifact_id, version_id, filename, size_bytes, has_snapshot } = version
  const history = useLoad([artifact_id], () => host.view(session, 'list_artifact_versions', { artifact_id }))
  const downloading = useAction()
  return (
    <>
      <header class="row">
        <h2 class="wraps">{escapeInvisible(filename)}</h2>
        <span class="muted grow">{formatBytes(size_bytes)}</span>
        <select
          aria-label="Version"
          value={version_id}
          onChange={({ currentTarget }) => goTo('artifacts', { session, version: currentTarget.value })}
        >
          {(history.value?.versions ?? [version]).toReversed().map(({ version_id, number, created_at }) => (
            <option key={version_id} value={version_id}>
              Version {number} · {formatTime(created_at)}
            </option>
          ))}
        </select>
        <button
          type="button"
          disabled={!has_snapshot || downloading.isBusy}
          onClick={() => downloading.run(() => download(session, version))}
        >
          Download
        </button>
      </header>
      <Problem error={downloading.error ?? history.error} />
    </>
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
              <td class="mono" title={sha256}>
                {sha256.slice(0, 12)}…
              </td>
            </tr>
          )),
        )}
      </Table>
    </Section>
  )
}
