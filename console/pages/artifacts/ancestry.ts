import { host } from '../../api/host.ts'
import type { Lineage } from '../../api/types.ts'
import { escapeInvisible } from '../../format.ts'

export interface Ancestor {
  id: string
  kind: 'version' | 'external' | 'response' | 'job' | 'unresolved'
  title: string
  detail: string
}

export interface Ancestry {
  nodes: Ancestor[]
  /** From an input to what was made from it. */
  edges: { from: string; to: string; inferred: boolean }[]
  truncated: boolean
}

/** As many as can be read in one picture. Each costs a request. */
const maxVersions = 30

/** The versions behind a version, and behind them the database responses, the jobs and what was not kept. */
export async function loadAncestry(session: string, root: Lineage): Promise<Ancestry> {
  const graph = await host.view(session, 'lineage.graph', { version_id: root.version_id, max_nodes: maxVersions })
  const versions = await Promise.all(
    graph.nodes
      .filter(({ external }) => !external)
      .map(({ version_id }) => (version_id === root.version_id ? root : host.view(session, 'lineage', { version_id }))),
  )
  const sources = versions.flatMap((version) => sourcesOf(version).map((each) => ({ ...each, to: version.version_id })))
  // A version has the retrievals of its inputs too. Each is drawn where it came in, if that is in the picture.
  const direct = new Set(sources.filter(({ inferred }) => !inferred).map(({ node }) => node.id))
  const kept = sources.filter(({ node, inferred }) => !inferred || !direct.has(node.id))
  const drawn = kept.slice(0, 2 * maxVersions)
  const external = graph.nodes.filter((node) => node.external)

  return {
    nodes: [
      ...versions.map(({ version_id, filename, number }) => node(version_id, 'version', filename, `Version ${number}`)),
      ...external.map(({ version_id }) => node(version_id, 'external', version_id, 'In another session')),
      ...new Map(drawn.map(({ node }) => [node.id, node])).values(),
    ],
    edges: [
      ...graph.edges.map(({ from, to, inferred }) => ({ from: to, to: from, inferred })),
      ...drawn.map(({ node, to, inferred }) => ({ from: node.id, to, inferred })),
    ],
    truncated: graph.truncated || drawn.length < kept.length,
  }
}

function sourcesOf({ retrievals, remote_jobs, unresolved_inputs }: Lineage): { node: Ancestor; inferred: boolean }[] {
  return [
    ...retrievals.map(({ database, query, response_sha256, inferred }) => ({
      node: node(`${database} ${query} ${response_sha256}`, 'response', `Response from ${database}`, query),
      inferred,
    })),
    ...remote_jobs.map(({ service, host, remote_dir, inferred }) => ({
      node: node(`${service} ${host} ${remote_dir}`, 'job', `Job on ${host}`, service),
      inferred,
    })),
    ...unresolved_inputs.map(({ path, message }) => ({
      node: node(`${path} ${message}`, 'unresolved', path ?? 'More inputs', message),
      inferred: true,
    })),
  ]
}

function node(id: string, kind: Ancestor['kind'], title: string, detail: string): Ancestor {
  return { id, kind, title: escapeInvisible(title), detail }
}
