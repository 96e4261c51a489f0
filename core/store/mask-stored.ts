import { getTableColumns, sql } from 'drizzle-orm'
import { stringifyJson } from '#lib/json'
import { type Database, maskedColumns, type Session } from '#sdk'
import type { MaskedColumns } from '../../sdk/masked-columns.ts'
import { approvals, audit, events, frames, waitingNotices } from './tables.ts'

export const coreMasks = [
  maskedColumns(audit, ['args', 'resources', 'detail']),
  maskedColumns(events, ['data']),
  maskedColumns(approvals, ['target', 'title', 'input', 'suggested_patterns', 'sub_agent']),
  maskedColumns(frames, ['name']),
  maskedColumns(waitingNotices, ['message']),
]

/** A secret is in a cell's source before the host learns that it is one, so the record is rewritten. */
export function maskStored(
  db: Database,
  session: Session,
  declared: readonly MaskedColumns[],
  mask: <Value>(value: Value) => Value,
): void {
  for (const { table, columns, rowsOf } of [...coreMasks, ...declared]) {
    const fields = Object.fromEntries(Object.entries(getTableColumns(table)).filter(([key]) => columns.includes(key)))
    const rows = db.select({ id: sql`rowid` }).from(table).where(rowsOf(session))
    // One row at a time, since each may be large.
    const read = db
      .select(fields)
      .from(table)
      .where(sql`rowid = ${sql.placeholder('id')}`)
      .prepare()
    for (const { id } of rows.all()) {
      const before = read.get({ id }) ?? {}
      const after = mask(before)
      if (stringifyJson(after) !== stringifyJson(before)) db.update(table).set(after).where(sql`rowid = ${id}`).run()
    }
  }
}
