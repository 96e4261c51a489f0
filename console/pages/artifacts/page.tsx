import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { host } from '../../api/host.ts'
import type { Result, SessionSummary } from '../../api/types.ts'
import { counted, escapeInvisible, formatBytes } from '../../format.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { useOverview, useSessionName } from '../../overview.ts'
import { goTo, linkTo, type Params } from '../../route.ts'
import { Empty, WhenLoaded } from '../../ui/feedback.tsx'
import { Find } from '../../ui/form.tsx'
import { Artifact } from './artifact.tsx'
import { type Listed, Thumbnail } from './gallery.tsx'

/** `session` names the project, and holds the `version`. With `only`, the list is of that one session. */
export function ArtifactsPage({ params }: { params: Params }): VNode {
  const { sessions } = useOverview()
  const [search, setSearch] = useState('')
  const all = sessions.value ?? []
  // Chosen once, so that a session that opens meanwhile does not change the project.
  const [newest, setNewest] = useState<string>()
  if (!newest && all[0]) setNewest(all[0].id)
  const session = all.find(({ id }) => id === (params.session ?? newest))
  return (
    <div class="page wide">
      <header class="row">
        <h1 class="grow">Artifacts</h1>
        <Find label="Find an artifact" onFind={setSearch} />
        {session && <Scope all={all} session={session} params={params} />}
      </header>
      <WhenLoaded loaded={sessions}>
        {() =>
          session ? (
            <Browser key={`${projectOf(session)} ${params.only}`} session={session} params={params} search={search} />
          ) : params.session ? (
            <Empty title="There is no such session" />
          ) : (
            <NoArtifacts />
          )
        }
      </WhenLoaded>
    </div>
  )
}

/** The members of a team do not share their artifacts. */
function projectOf({ project, user }: SessionSummary): string {
  return `${project} · ${user}`
}

function Scope({ all, session, params }: { all: SessionSummary[]; session: SessionSummary; params: Params }): VNode {
  const { view, only } = params
  const projects = new Map([...all, session].map((each) => [projectOf(each), each.id]))
  return (
    <>
      <select
        aria-label="Project"
        value={session.id}
        onChange={({ currentTarget }) => goTo('artifacts', { view, session: currentTarget.value })}
      >
        {[...projects].map(([label, id]) => (
          <option key={label} value={id}>
            {label}
          </option>
        ))}
      </select>
      <select
        aria-label="Session"
        value={only ?? ''}
        onChange={({ currentTarget: { value } }) =>
          goTo('artifacts', { view, session: value || session.id, only: value })
        }
      >
        <option value="">All sessions</option>
        {all
          .filter((each) => projectOf(each) === projectOf(session))
          .map(({ id, name }) => (
            <option key={id} value={id}>
              {name ?? id}
            </option>
          ))}
      </select>
      <a href={linkTo('artifacts', { session: session.id, only, view: view ? undefined : 'gallery' })}>
        {view ? 'List' : 'Gallery'}
      </a>
    </>
  )
}

function NoArtifacts(): VNode {
  return <Empty title="No artifacts yet">A cell keeps a file with host.save_artifact("fig.png").</Empty>
}

async function list(session: string, { only, view }: Params, search: string): Promise<Result<'project_artifacts'>> {
  const wanted = { search: search || undefined, content_type: view && 'image/' }
  if (!only) return host.view(session, 'project_artifacts', wanted)
  const page = await host.view(only, 'artifacts', wanted)
  return { ...page, artifacts: page.artifacts.map((each) => ({ ...each, session_id: only })) }
}

function Browser({ session, params, search }: { session: SessionSummary; params: Params; search: string }): VNode {
  const { only, view, version } = params
  const listing = useLoad([search, view], () => list(session.id, params, search), { everyMs: 5000 })
  // Chosen once, so that neither a search nor a new save changes what is being looked at.
  const [first, setFirst] = useState<Listed>()
  if (!first && listing.value?.artifacts[0]) setFirst(listing.value.artifacts[0])
  const shown = version ? { session_id: session.id, version_id: version } : first

  const links = (
    <WhenLoaded loaded={listing}>
      {({ artifacts, count, total }) => (
        <nav class={view ? 'gallery' : 'files'} aria-label="Artifacts found">
          {artifacts.map((each) => (
            <Link
              key={each.version_id}
              artifact={each}
              params={params}
              isShown={each.version_id === shown?.version_id}
            />
          ))}
          {total === 0 && <p class="muted">{view ? 'No image matches.' : 'No name matches.'}</p>}
          {total > count && <p class="muted">Use Find to reach the other {total - count}.</p>}
        </nav>
      )}
    </WhenLoaded>
  )
  if (view) return links
  if (!shown) return search ? links : <WhenLoaded loaded={listing}>{() => <NoArtifacts />}</WhenLoaded>
  const linkToVersion = (id: string): string => linkTo('artifacts', { session: shown.session_id, only, version: id })
  return (
    <div class="browser">
      <div>{links}</div>
      <Artifact session={shown.session_id} version_id={shown.version_id} linkToVersion={linkToVersion} />
    </div>
  )
}

function Link({
  artifact,
  params: { only, view },
  isShown,
}: {
  artifact: Listed
  params: Params
  isShown: boolean
}): VNode {
  const { session_id, version_id, filename, number, size_bytes } = artifact
  return (
    <a href={linkTo('artifacts', { session: session_id, only, version: version_id })} aria-current={isShown && !view}>
      {view && <Thumbnail {...artifact} />}
      <span class="clipped">{escapeInvisible(filename)}</span>
      <span class="small muted clipped">{useSessionName(session_id)}</span>
      <span class="small muted">
        {formatBytes(size_bytes)} · {counted(number, 'version')}
      </span>
    </a>
  )
}
