import type { FunctionComponent, VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { isOnline } from './api/connection.ts'
import { host } from './api/host.ts'
import { signOut } from './api/sign-in.ts'
import { useAction } from './hooks/use-action.ts'
import { useLoad } from './hooks/use-load.ts'
import { OverviewContext, useOverview } from './overview.ts'
import { ApprovalsPage } from './pages/approvals/page.tsx'
import { ArtifactsPage } from './pages/artifacts/page.tsx'
import { AuditPage } from './pages/audit/page.tsx'
import { DatabasesPage } from './pages/databases/page.tsx'
import { PluginsPage } from './pages/plugins/page.tsx'
import { SessionsPage } from './pages/sessions/page.tsx'
import { linkTo, type Page, type Params, useRoute } from './route.ts'
import { useObservable } from './store.ts'
import { Boundary, Problem } from './ui/feedback.tsx'

const pages = [
  { id: 'sessions', title: 'Sessions', Content: SessionsPage },
  { id: 'approvals', title: 'Approvals', Content: ApprovalsPage },
  { id: 'artifacts', title: 'Artifacts', Content: ArtifactsPage },
  { id: 'databases', title: 'Databases', Content: DatabasesPage },
  { id: 'plugins', title: 'Plugins', Content: PluginsPage },
  { id: 'audit', title: 'Audit', Content: AuditPage },
] as const satisfies { id: Page; title: string; Content: FunctionComponent<{ params: Params }> }[]

export function Shell(): VNode {
  const { page, params } = useRoute()
  const { id, title, Content } = pages.find((each) => each.id === page) ?? pages[0]
  // Polled, since a browser allows a host six connections for all its tabs, and a stream would hold one.
  const approvals = useLoad([], host.approvals, { everyMs: 1000, evenHidden: true })
  const sessions = useLoad([], host.sessions, { everyMs: 5000, revision: page })
  const me = useLoad([], host.me, { everyMs: 10_000 })
  const waiting = approvals.value?.length ?? 0
  const main = useRef<HTMLElement>(null)

  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ''}${title} · labhost`
  }, [waiting, title])

  return (
    <OverviewContext.Provider value={{ me, approvals, sessions }}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <header class="top-bar">
        <span class="brand">
          <img src="/console/icon.svg" alt="" /> labhost
        </span>
        <nav aria-label="Pages">
          {pages.map((each) => (
            <a
              key={each.id}
              href={linkTo(each.id, each.id === 'artifacts' ? { session: params.session } : {})}
              aria-current={each.id === id ? 'page' : undefined}
            >
              {each.title}
              {each.id === 'approvals' && waiting > 0 && <span class="count">{waiting}</span>}
            </a>
          ))}
        </nav>
        <Account />
      </header>
      <Offline />
      <main key={id} ref={main} tabIndex={-1}>
        <Boundary>
          <Content params={params} />
        </Boundary>
      </main>
    </OverviewContext.Provider>
  )
}

function Account(): VNode {
  const me = useOverview().me.value
  const leaving = useAction()
  return (
    <div class="account">
      <Problem error={leaving.error} />
      <span class="muted">{me?.user}</span>
      <button type="button" class="quiet" onClick={() => leaving.run(signOut)}>
        Sign out
      </button>
    </div>
  )
}

function Offline(): VNode {
  const { value } = useObservable(isOnline)
  return (
    <div role="status" class="offline">
      {!value && 'The host is not answering, so this page may be out of date. It will catch up by itself.'}
    </div>
  )
}
