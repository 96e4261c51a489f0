import { getOrSet } from '#lib/maps'
import type { Graph, Lineage } from '../../api/types.ts'
import { escapeInvisible } from '../../format.ts'

export interface Ancestor {
  id: string
  kind: 'version' | 'external' | 'response' | 'job' | 'unresolved' | 'group'
  title: string
  detail: string
  /** Those that a loop would make or read share it. It is the title of their group, and what tells groups apart. */
  likeness?: [title: string, scope: string]
}

export interface Ancestry {
  /** Nearest first. */
  nodes: Ancestor[]
  /** From an input to what was made from it. */
  edges: { from: string; to: string; inferred: boolean }[]
  truncated: boolean
}

const leastInGroup = 6
/** As many as can be laid out at once. */
const maxNodes = 120

/** The versions behind a version, and behind them the database responses, the jobs and what was not kept. */
export function ancestryOf(root: Lineage, graph: Graph): Ancestry {
  const holders = new Map(graph.nodes.map(({ response_sha256, version_id }) => [response_sha256, version_id]))
  const versions = graph.nodes.map(
    ({ version_id: id, external, filename = id, producing_cell_id, response_sha256 }): Ancestor => {
      if (external) return { id, kind: 'external', title: id, detail: 'In another session' }
      const pattern = filename.replace(/[^/]*?(\.\w+)?$/, '*$1')
      const likeness: Ancestor['likeness'] = id === root.version_id ? undefined : [pattern, `${producing_cell_id}`]
      const detail = response_sha256 ? 'From a database' : producing_cell_id ? 'Made by a cell' : 'Made elsewhere'
      return { id, kind: 'version', title: filename, detail, likeness }
    },
  )
  const sources: Ancestor[] = [
    ...root.retrievals.map(({ database, query, response_sha256 }): Ancestor => {
      const likeness: Ancestor['likeness'] = [`Responses from ${database}`, '']
      return { id: response_sha256, kind: 'response', title: `Response from ${database}`, detail: query, likeness }
    }),
    ...root.remote_jobs.map(({ service, host, remote_dir }): Ancestor => {
      const likeness: Ancestor['likeness'] = [`Jobs on ${host}`, '']
      return { id: `${service} ${host} ${remote_dir}`, kind: 'job', title: `Job on ${host}`, detail: service, likeness }
    }),
    ...root.unresolved_inputs.map(({ path, message }): Ancestor => {
      const likeness: Ancestor['likeness'] = ['Inputs that were not kept', '']
      return { id: `${path} ${message}`, kind: 'unresolved', title: path ?? 'More inputs', detail: message, likeness }
    }),
  ]
  return {
    nodes: [...versions, ...sources].map((node) => ({ ...node, title: escapeInvisible(node.title) })),
    edges: [
      ...graph.edges.map(({ from, to, inferred }) => ({ from: to, to: from, inferred })),
      ...sources.map(({ id }) => ({ from: id, to: holders.get(id) ?? root.version_id, inferred: !holders.has(id) })),
    ],
    truncated: graph.truncated,
  }
}

/** Draws what is alike as one node, unless that group has been opened. */
export function grouped({ nodes, edges, truncated }: Ancestry, opened: string[]): Ancestry {
  const alike = new Map<string, Ancestor[]>()
  for (const node of nodes) getOrSet(alike, node.likeness?.join(' ') ?? node.id, () => []).push(node)
  const drawnAs = new Map<string, Ancestor>()
  for (const [id, members] of alike) {
    const title = escapeInvisible(members[0]?.likeness?.[0] ?? '')
    const group: Ancestor = { id, kind: 'group', title, detail: `${members.length.toLocaleString()} alike` }
    const isGrouped = members.length >= leastInGroup && !opened.includes(id)
    for (const member of members) drawnAs.set(member.id, isGrouped ? group : member)
  }
  const all = [...new Set(drawnAs.values())]
  const drawn = new Set(all.slice(0, maxNodes))
  const links = edges.flatMap((edge) => {
    const [from, to] = [drawnAs.get(edge.from), drawnAs.get(edge.to)]
    if (!from || !to || from === to || !drawn.has(from) || !drawn.has(to)) return []
    return [[`${from.id} ${to.id}`, { ...edge, from: from.id, to: to.id }] as const]
  })
  return { nodes: [...drawn], edges: [...new Map(links).values()], truncated: truncated || drawn.size < all.length }
}
