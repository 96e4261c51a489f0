import { eq } from 'drizzle-orm'
import { integer, primaryKey, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { maskedColumns } from '#sdk'
import type { Endpoint, Spec } from './methods.ts'

export const endpoints = sqliteTable(
  'endpoints',
  {
    project: text().notNull(),
    name: text().notNull(),
    spec: text({ mode: 'json' }).$type<Spec>().notNull(),
    proposed: text({ mode: 'json' }).$type<Spec>(),
    status: text().$type<Exclude<Endpoint['status'], 'awaiting_approval'>>().notNull(),
  },
  (table) => [primaryKey({ columns: [table.project, table.name] })],
)
export type Row = typeof endpoints.$inferSelect

/** The ports that the host has handed out. One is held for a day, and then for as long as an endpoint uses it. */
export const ports = sqliteTable('endpoints_ports', {
  port: integer().primaryKey(),
  project: text().notNull(),
  allocated_at: integer().notNull(),
})

export const masks = [maskedColumns(endpoints, ['spec', 'proposed'], ({ project }) => eq(endpoints.project, project))]

export const migrations = [
  `CREATE TABLE endpoints (
     project TEXT NOT NULL, name TEXT NOT NULL, spec TEXT NOT NULL, proposed TEXT, status TEXT NOT NULL,
     PRIMARY KEY (project, name));
   CREATE TABLE endpoints_ports (port INTEGER PRIMARY KEY, project TEXT NOT NULL, allocated_at INTEGER NOT NULL);`,
]
