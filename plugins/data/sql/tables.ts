import { cellsInStore } from 'labhost/plugins/kernel/contract'
import { type Call, HostError } from '#sdk'
import type { Context } from '../context.ts'
import type { QueryTable } from '../contract.ts'
import { inferredBases } from '../methods/lineage.ts'
import { sessionIdsOf, summariesOf, visibleFrames } from './frames.ts'
import type { Source } from './protocol.ts'

/** A table whose rows are in the store, from where the query's process copies them at no cost to the host. */
interface StoredTable extends Pick<QueryTable, 'columns'> {
  source(call: Call): Source
}

export type Table = StoredTable | QueryTable

const [TEXT, INTEGER] = ['TEXT', 'INTEGER'] as const

const versionColumns = {
  artifact_id: TEXT,
  version_id: TEXT,
  number: INTEGER,
  filename: TEXT,
  content_type: TEXT,
  size_bytes: INTEGER,
  checksum: TEXT,
  path: TEXT,
  has_snapshot: INTEGER,
  priority: INTEGER,
  frame_id: TEXT,
  producing_cell_id: TEXT,
  source: TEXT,
  created_at: INTEGER,
}

/** Without `likely`, SQLite would read the session's whole index again for each range of positions. */
const isOwn = 'likely(session_id = :session)'
const ownVersions = `SELECT rowid AS position, * FROM data_versions AS version WHERE ${isOwn}`

function inOwnSession(sql: string): StoredTable['source'] {
  return ({ session }) => ({ sql, params: { session: session.id } })
}

/** All that a query can see, by name. Each gives only the caller's rows. */
export function queryTablesOf(context: Context): Map<string, Table> {
  const { needs, settings } = context
  const own: Record<string, StoredTable> = {
    my_artifacts: {
      columns: versionColumns,
      source: inOwnSession(
        `${ownVersions} AND NOT EXISTS (
           SELECT 1 FROM data_versions WHERE artifact_id = version.artifact_id AND number > version.number)`,
      ),
    },
    my_artifact_versions: { columns: versionColumns, source: inOwnSession(ownVersions) },
    my_lineage_edges: {
      columns: { version_id: TEXT, input_version_id: TEXT, basis: TEXT, inferred: INTEGER },
      source: inOwnSession(
        `SELECT rowid AS position, *, basis IN (${inferredBases.map((basis) => `'${basis}'`)}) AS inferred
         FROM data_edges WHERE ${isOwn}`,
      ),
    },
    my_retrievals: {
      columns: {
        version_id: TEXT,
        cell_id: TEXT,
        database: TEXT,
        query: TEXT,
        response_sha256: TEXT,
        retrieved_at: INTEGER,
        inferred: INTEGER,
      },
      source: inOwnSession(
        `SELECT position, version_id, cell_id, inferred, retrieval ->> 'database' AS database,
           retrieval ->> 'query' AS query, retrieval ->> 'response_sha256' AS response_sha256,
           retrieval ->> 'retrieved_at' AS retrieved_at
         FROM (${ownVersions}) JOIN data_citations USING (version_id)
         JOIN data_receipts AS receipt ON receipt.id = receipt_id
         WHERE receipt.session_id = :session AND retrieval IS NOT NULL`,
      ),
    },
    frames: {
      columns: {
        frame_id: TEXT,
        session_id: TEXT,
        parent_id: TEXT,
        name: TEXT,
        depth: INTEGER,
        status: TEXT,
        cell_count: INTEGER,
        created_at: INTEGER,
      },
      source: (call) => summariesOf(visibleFrames(context, call)),
    },
    cells: {
      columns: {
        cell_id: TEXT,
        frame_id: TEXT,
        session_id: TEXT,
        status: TEXT,
        code: TEXT,
        stdout: TEXT,
        files_written: TEXT,
        created_at: INTEGER,
      },
      source: (call) => ({
        sql: `SELECT * FROM ${cellsInStore} WHERE session_id IN (SELECT value FROM json_each(:sessions))`,
        params: { sessions: sessionIdsOf(visibleFrames(context, call)) },
      }),
    },
  }

  const tables = new Map<string, Table>(Object.entries(own))
  for (const { id, flag, value } of needs.queryTables) {
    if (tables.has(id) || ![id, ...Object.keys(value.columns)].every((name) => /^[a-z][a-z0-9_]*$/.test(name)))
      throw new HostError(
        'internal',
        `The query table "${id}" needs a name of its own, and all its names in snake_case.`,
      )
    if (!flag || settings.flags.has(flag)) tables.set(id, value)
  }
  return tables
}
