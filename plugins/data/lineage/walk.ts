import { and, eq, sql } from 'drizzle-orm'
import type { Call, Session } from '#sdk'
import type { Context } from '../context.ts'
import { type Basis, type Graph, inferredBases, type Lineage, type Node } from '../methods/lineage.ts'
import { edges, type VersionRow, versions } from '../tables.ts'
import { responseOf } from './changes.ts'
import { makingOf } from './why.ts'

type Direction = Graph['edges'][number]['direction']

interface Bounds {
  direction: Direction
  max_depth?: number
  max_nodes?: number
}

/** Reads what was recorded. Each step is a lookup in an index, so a walk costs the same in a store of any size. */
export class Walker {
  readonly #context: Context
  readonly #steps
  readonly #node

  constructor(context: Context) {
    const { db } = context
    const [session, id] = [sql.placeholder('session'), sql.placeholder('id')]
    const step = (near: 'version_id' | 'input_version_id', far: typeof near) =>
      db
        .select({ id: edges[far], basis: edges.basis })
        .from(edges)
        .where(and(eq(edges.session_id, session), eq(edges[near], id)))
        .orderBy(sql`rowid`)
        .limit(sql.placeholder('limit'))
        .prepare()
    const { artifact_id, filename, content_type, checksum, path, producing_cell_id, source } = versions
    this.#context = context
    this.#steps = { up: step('version_id', 'input_version_id'), down: step('input_version_id', 'version_id') }
    this.#node = db
      .select({ artifact_id, filename, content_type, checksum, path, producing_cell_id, source })
      .from(versions)
      .where(and(eq(versions.version_id, id), eq(versions.session_id, session)))
      .prepare()
  }

  /** Through the files that cells made, as far as their steps were followed. */
  inputs({ session_id, version_id, is_inferred }: VersionRow): Lineage['inputs'] {
    const found = new Map<string, Basis>()
    const waiting = [version_id]
    for (const id of waiting) {
      for (const { id: input, basis } of this.#steps.up.all({ session: session_id, id, limit: -1 })) {
        if (found.has(input) || (id !== version_id && !linkOf(basis).inferred)) continue
        found.set(input, basis)
        if (!is_inferred && (basis === 'read' || basis === 'watched')) waiting.push(input)
      }
    }
    return [...found].map(([id, basis]) => ({ ...this.#nodeOf(session_id, id), ...linkOf(basis) }))
  }

  lineage(call: Call, versionId: string): Lineage {
    const { catalog, needs } = this.#context
    const version = catalog.version(call.session, versionId)
    const { origin, producing_cell_id: cellId, is_inferred } = version
    const maker = origin && !Array.isArray(origin) && origin.cell_id === cellId ? origin.session_id : call.session.id
    const code = (cellId && needs.kernels.cell(maker, cellId)?.code) ?? null
    return {
      ...version,
      inferred: is_inferred,
      code,
      inputs: this.inputs(version),
      ...makingOf(this.#context, call, version),
    }
  }

  graph(session: Session, root: string, { direction, ...given }: Bounds): Graph {
    const { catalog, options } = this.#context
    const { max_depth = options.lineageDepth, max_nodes = options.lineageNodes } = given
    catalog.version(session, root)
    const nodes = new Map([[root, { ...this.#nodeOf(session.id, root), depth: 0 }]])
    const walked: Graph['edges'] = []
    const ending = (truncated: boolean): Graph => ({ root, nodes: [...nodes.values()], edges: walked, truncated })

    // A Map yields what is added while it is being read, which makes it the queue of a breadth-first walk.
    for (const [from, { depth }] of nodes) {
      const room = depth < max_depth ? options.lineageEdges - walked.length : 0
      const steps = this.#steps[direction].all({ session: session.id, id: from, limit: room + 1 })
      for (const { id: to, basis } of steps.slice(0, room)) {
        if (!nodes.has(to)) {
          if (nodes.size >= max_nodes) return ending(true)
          nodes.set(to, { ...this.#nodeOf(session.id, to), depth: depth + 1 })
        }
        walked.push({ from, to, direction, ...linkOf(basis) })
      }
      if (steps.length > room) return ending(true)
    }
    return ending(false)
  }

  #nodeOf(session: string, id: string): Node & { response_sha256?: string } {
    const own = this.#node.get({ session, id })
    return { version_id: id, external: !own, ...own, response_sha256: own && responseOf(own) }
  }
}

function linkOf(basis: Basis): { basis: Basis; inferred: boolean } {
  return { basis, inferred: inferredBases.some((inferred) => inferred === basis) }
}
