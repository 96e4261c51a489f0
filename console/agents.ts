import { host, orNothing } from './api/host.ts'
import type { Result } from './api/types.ts'

export type Agent = Result<'children'>[number]

/** A session's child agents, at every depth. */
export async function loadAgents(session: string): Promise<Agent[]> {
  return (await orNothing(host.view(session, 'children', { descendants: true }))) ?? []
}

/** By frame, each after its parent. The second child of the first is "Agent 1.2". */
export function agentNames(agents: Agent[] = []): Map<string, string> {
  const frames = new Set(agents.map(({ frame_id }) => frame_id))
  const named = (siblings: Agent[], prefix: string): [string, string][] =>
    siblings.flatMap(({ frame_id, name }, index) => [
      [frame_id, `${name ?? 'Agent'} ${prefix}${index + 1}`],
      ...named(
        agents.filter(({ parent_id }) => parent_id === frame_id),
        `${prefix}${index + 1}.`,
      ),
    ])
  return new Map(
    named(
      agents.filter(({ parent_id }) => !frames.has(parent_id)),
      '',
    ),
  )
}

export function isAtWork({ status }: Pick<Agent, 'status'>): boolean {
  return status === 'queued' || status === 'running'
}
