import type { VNode } from 'preact'
import { host } from '../../api/host.ts'
import type { Lineage } from '../../api/types.ts'
import { escapeInvisible, formatBytes, formatTime } from '../../format.ts'
import { useAction } from '../../hooks/use-action.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { goTo } from '../../route.ts'
import { Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { Facts, Section, Time } from '../../ui/layout.tsx'
import { download } from './bytes.ts'
import { LineageGraph } from './graph.tsx'
import { Making } from './making.tsx'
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
            <Making session={session} version={version} />
            <Section title="Lineage">
              <LineageGraph session={session} root={version} />
            </Section>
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
  const history = useLoad([artifact_id], () => host.view(session, 'list_artifact_versions', { artifact_id }), {
    everyMs: 5000,
  })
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
