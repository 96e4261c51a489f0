import type { VNode } from 'preact'
import type { Params } from '../../route.ts'
import { SessionList } from './list.tsx'
import { Session } from './session.tsx'

export function SessionsPage({ params: { session, resumed } }: { params: Params }): VNode {
  return session ? <Session key={session} id={session} isResumed={Boolean(resumed)} /> : <SessionList />
}
