import { sql } from 'drizzle-orm'
import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { type QueryRow, queryTables } from 'labhost/plugins/data/contract'
import { contribute, jsonColumn, maskedColumns } from '#sdk'

export const savedCalls = sqliteTable('mcp_saved_calls', {
  call_id: text().primaryKey(),
  session_id: text().notNull(),
  server: text().notNull(),
  tool: text().notNull(),
  arguments: jsonColumn().notNull(),
  text: text().notNull(),
  raw: jsonColumn().notNull(),
  created_at: integer().notNull(),
})

/** The entries of files of servers that need no more approval. */
export const acceptedEntries = sqliteTable('mcp_accepted_entries', {
  sha256: text().primaryKey(),
})

export const migrations = [
  `CREATE TABLE mcp_saved_calls (
     call_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     server TEXT NOT NULL, tool TEXT NOT NULL, arguments TEXT NOT NULL, text TEXT NOT NULL, raw TEXT NOT NULL,
     created_at INTEGER NOT NULL);
   CREATE INDEX mcp_saved_calls_by_session ON mcp_saved_calls (session_id);`,

  'CREATE TABLE mcp_accepted_entries (sha256 TEXT PRIMARY KEY);',
]

export const savedCallsTable = contribute(queryTables, {
  id: 'my_mcp_calls',
  optional: true,
  value: {
    columns: {
      call_id: 'TEXT',
      server: 'TEXT',
      tool: 'TEXT',
      arguments: 'TEXT',
      text: 'TEXT',
      raw: 'TEXT',
      created_at: 'INTEGER',
    },
    rows({ db, call: { session, frame } }) {
      // Past drizzle, which would parse the JSON that a query wants as text.
      const rows = db.all<QueryRow>(
        sql`SELECT call_id, server, tool, arguments, text, raw, created_at FROM ${savedCalls} WHERE session_id = ${session.id}`,
      )
      return rows.filter(({ server }) => frame.can('mcp') && frame.allows('connectors', String(server)))
    },
  },
})

export const masks = [maskedColumns(savedCalls, ['arguments', 'text', 'raw'])]
