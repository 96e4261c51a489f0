import { eq } from 'drizzle-orm'
import type { Database } from '../../sdk/plugin.ts'
import { approvals, audit, events } from '../store/tables.ts'

const wording = [
  { table: audit, columns: ['args', 'resources', 'detail'] },
  { table: events, columns: ['data'] },
  { table: approvals, columns: ['target', 'title', 'input', 'suggested_patterns'] },
]

/** A secret is in a cell's source before the host learns that it is one, so the record is rewritten. */
export function scrubSession(db: Database, sessionId: string, mask: <Value>(value: Value) => Value): void {
  for (const { table, columns } of wording) {
    for (const { id } of db.select({ id: table.id }).from(table).where(eq(table.session_id, sessionId)).all()) {
      const row: Record<string, unknown> = db.select().from(table).where(eq(table.id, id)).get() ?? {}
      const before = Object.fromEntries(columns.map((column) => [column, row[column]]))
      const after = mask(before)
      if (JSON.stringify(after) !== JSON.stringify(before)) db.update(table).set(after).where(eq(table.id, id)).run()
    }
  }
}
