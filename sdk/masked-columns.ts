import { eq, type SQL } from 'drizzle-orm'
import type { SQLiteColumn, SQLiteTable } from 'drizzle-orm/sqlite-core'
import type { Session } from './call.ts'

/** The columns of a table that hold free text, in which the host masks a secret when it learns one. */
export interface MaskedColumns {
  table: SQLiteTable
  columns: readonly string[]
  /** Picks the rows that a session may have written. */
  rowsOf(session: Session): SQL | undefined
}

type Columns<Table extends SQLiteTable> = readonly (keyof Table['_']['columns'] & string)[]

/**
 * For a plugin's `masks`. A table with no `session_id` must say which rows are a session's.
 *
 * @example
 * masks: [maskedColumns(notes, ['title', 'body'])]
 */
export function maskedColumns<Table extends SQLiteTable & { session_id: SQLiteColumn }>(
  table: Table,
  columns: Columns<Table>,
): MaskedColumns
export function maskedColumns<Table extends SQLiteTable>(
  table: Table,
  columns: Columns<Table>,
  rowsOf: MaskedColumns['rowsOf'],
): MaskedColumns
export function maskedColumns(
  table: SQLiteTable,
  columns: readonly string[],
  rowsOf: MaskedColumns['rowsOf'] = ({ id }) =>
    eq((table as SQLiteTable & { session_id: SQLiteColumn }).session_id, id),
): MaskedColumns {
  return { table, columns, rowsOf }
}
