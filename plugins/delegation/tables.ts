import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { maskedColumns } from '#sdk'
import type { Child } from './methods.ts'

/** A child's output is not here: it is the submission of its frame. */
export const children = sqliteTable('delegation_children', {
  frame_id: text().primaryKey(),
  session_id: text().notNull(),
  parent_id: text().notNull(),
  name: text(),
  request: text().notNull(),
  status: text().$type<Child['status']>().notNull(),
  stop_reason: text().$type<Child['stop_reason']>(),
  detail: text(),
  steps: integer().notNull(),
  unread_messages: integer().notNull(),
})

export const masks = [maskedColumns(children, ['name', 'request', 'detail'])]

export const migrations = [
  `CREATE TABLE delegation_children (
     frame_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     parent_id TEXT NOT NULL, name TEXT, request TEXT NOT NULL, status TEXT NOT NULL, stop_reason TEXT,
     detail TEXT, steps INTEGER NOT NULL, unread_messages INTEGER NOT NULL);
   CREATE INDEX delegation_children_by_parent ON delegation_children (session_id, parent_id);`,
]
