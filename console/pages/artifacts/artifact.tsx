import type { VNode } from 'preact'
import { useRef } from 'preact/hooks'
import { host } from '../../api/host.ts'
import type { Lineage } from '../../api/types.ts'
import { escapeInvisible, formatBytes, formatTime } from '../../format.ts'
import { useAction } from '../../hooks/use-action.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { Boundary, Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { Facts, SessionLink, Time } from '../../ui/layout.tsx'
import { download, downloadCrate, offer } from './bytes.ts'
import { Doubts } from './doubts.tsx'
import { LineageGraph } from './graph.tsx'
import { Making } from './making.tsx'
import { Preview } from './preview.tsx'

interface Place {
  session: string
  linkToVersion(id: string): string
}

export function Artifact({ version_id, ...place }: Place & { version_id: string }): VNode {
  const { session } = place
  const lineage = useLoad([session, version_id], () => host.view(session, 'lineage', { version_id }))
  // The heading stays while the next version loads, so that its menu keeps the focus.
  const last = useRef<Place & { version: Lineage }>(null)
  if (lineage.value) last.current = { ...place, version: lineage.value }
  return (
    <article class="artifact">
      {last.current && !lineage.error && <Heading key={last.current.version.artifact_id} {...last.current} />}
      <WhenLoaded loaded={lineage}>
        {(version) => (
          <Boundary key={version_id}>
            <div class="artifact-columns">
              <div>
                <Doubts {...place} version={version} />
                <Making {...place} version={version} />
              </div>
              <div>
                <Preview session={session} version={version} />
                <LineageGraph {...place} root={version} />
                <Facts
                  facts={{
                    Session: <SessionLink id={session} />,
                    Saved: <Time at={version.created_at} />,
                    Type: version.content_type,
                    Version: <pre>{version.version_id}</pre>,
                    'SHA-256': <pre>{version.checksum}</pre>,
                  }}
                />
              </div>
            </div>
          </Boundary>
        )}
      </WhenLoaded>
    </article>
  )
}

function Heading({ session, version, linkToVersion }: Place & { version: Lineage }): VNode {
  const { artifact_id, version_id, filename, size_bytes, has_snapshot, steps, script } = version
  const history = useLoad([artifact_id], () => host.view(session, 'list_artifact_versions', { artifact_id }), {
    everyMs: 2000,
  })
  const saving = useAction<unknown>()
  const button = (label: string, isPossible: boolean, save: () => Promise<unknown>): VNode => (
    <button type="button" disabled={!isPossible} aria-disabled={saving.isBusy} onClick={() => saving.run(save)}>
      {label}
    </button>
  )
  return (
    <>
      <header class="row">
        <h2 class="wraps">{escapeInvisible(filename)}</h2>
        <span class="muted grow">{formatBytes(size_bytes)}</span>
        <select
          aria-label="Version"
          value={version_id}
          onChange={({ currentTarget }) => location.assign(linkToVersion(currentTarget.value))}
        >
          {(history.value?.versions ?? [version]).toReversed().map(({ version_id, number, created_at }) => (
            <option key={version_id} value={version_id}>
              Version {number} · {formatTime(created_at)}
            </option>
          ))}
        </select>
        {button('Download', has_snapshot, () => download(session, version))}
        {button('Save the script', steps.length > 0, async () => offer([script], `${filename}.py`))}
        {button('Save its crate', steps.length > 0, () => downloadCrate(session, version))}
      </header>
      <Problem error={saving.error ?? history.error} />
      {Boolean(saving.value) && (
        <p role="status" class="note warn">
          {String(saving.value)}
        </p>
      )}
    </>
  )
}
