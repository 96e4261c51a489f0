import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { host } from '../../api/host.ts'
import { counted, escapeInvisible, formatBytes } from '../../format.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { useOverview } from '../../overview.ts'
import { goTo, linkTo, type Params } from '../../route.ts'
import { Boundary, Empty, WhenLoaded } from '../../ui/feedback.tsx'
import { Artifact } from './artifact.tsx'

export function ArtifactsPage({ params }: { params: Params }): VNode {
  return (
    <div class="page">
      <WhenLoaded loaded={useOverview().sessions}>
        {(sessions) => {
          const session = params.session ?? sessions[0]?.id
          return (
            <>
              <header class="row">
                <h1 class="grow">Artifacts</h1>
                {session && (
                  <select
                    aria-label="Session"
                    value={session}
                    onChange={({ currentTarget }) => goTo('artifacts', { session: currentTarget.value })}
                  >
                    {sessions.map(({ id, name }) => (
                      <option key={id} value={id}>
                        {name ?? id}
                      </option>
                    ))}
                  </select>
                )}
              </header>
              {session ? <Browser key={session} session={session} version={params.version} /> : <NoArtifacts />}
            </>
          )
        }}
      </WhenLoaded>
    </div>
  )
}

function NoArtifacts(): VNode {
  return <Empty title="No artifacts yet">A cell keeps a file with host.save_artifact("fig.png").</Empty>
}

function Browser({ session, version }: { session: string; version?: string }): VNode {
  const [search, setSearch] = useState('')
  const load = () => host.view(session, 'artifacts', { search: search || undefined })
  const listing = useLoad([session, search], load, { everyMs: 5000 })
  // Chosen once, so that neither a search nor a new save changes what is being looked at.
  const [first, setFirst] = useState<string>()
  if (!first && listing.value?.artifacts[0]) setFirst(listing.value.artifacts[0].version_id)
  const shown = version ?? first

  if (!shown) return <WhenLoaded loaded={listing}>{() => <NoArtifacts />}</WhenLoaded>
  return (
    <div class="browser">
      <nav class="stack" aria-label="Artifacts of the session">
        <input
          type="search"
          aria-label="Find an artifact"
          placeholder="Find"
          onInput={({ currentTarget }) => setSearch(currentTarget.value.trim())}
        />
        <WhenLoaded loaded={listing}>
          {({ artifacts, count, total }) => (
            <div class="files">
              {artifacts.map(({ version_id, filename, number, size_bytes }) => (
                <a
                  key={version_id}
                  href={linkTo('artifacts', { session, version: version_id })}
                  aria-current={version_id === shown}
                >
                  <span class="clipped">{escapeInvisible(filename)}</span>
                  <span class="small muted">
                    {formatBytes(size_bytes)} · {counted(number, 'version')}
                  </span>
                </a>
              ))}
              {total === 0 && <p class="muted">No name matches.</p>}
              {total > count && <p class="muted">Use Find to reach the other {total - count}.</p>}
            </div>
          )}
        </WhenLoaded>
      </nav>
      <Boundary key={shown}>
        <Artifact session={session} version_id={shown} />
      </Boundary>
    </div>
  )
}
