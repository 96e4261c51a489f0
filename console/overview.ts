import { createContext } from 'preact'
import { useContext } from 'preact/hooks'
import type { Approval, Identity, SessionSummary } from './api/types.ts'
import type { Loaded } from './hooks/use-load.ts'

/** What every page needs, and so is loaded once. */
interface Overview {
  me: Loaded<Identity>
  approvals: Loaded<Approval[]>
  sessions: Loaded<SessionSummary[]>
}

export const OverviewContext = createContext<Overview | null>(null)

export function useOverview(): Overview {
  const overview = useContext(OverviewContext)
  if (!overview) throw new Error('A page was rendered outside the shell.')
  return overview
}

export function useSessionName(id: string): string {
  return useOverview().sessions.value?.find((session) => session.id === id)?.name ?? id
}

/** Two sessions may have one name, if they differ in user or project. */
export function labelsOf(sessions: SessionSummary[]): Map<string, string> {
  const isShared = (key: 'user' | 'project'): boolean => sessions.every((each) => each[key] === sessions[0]?.[key])
  const keys = (['user', 'project'] as const).filter((key) => !isShared(key))
  return new Map(sessions.map((each) => [each.id, [each.name ?? each.id, ...keys.map((key) => each[key])].join(' · ')]))
}
