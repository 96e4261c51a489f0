import Sqlite from 'better-sqlite3'
import type { Setup, Source } from './protocol.ts'

/** One instruction of a compiled statement, as EXPLAIN gives it. */
export interface Instruction {
  opcode: string
  p1: number
  p2: number
  p4: string
}

/** Under a rollback journal a reader keeps the host from writing, so no read is long. */
const rowsPerRead = 2000

/**
 * Fills the stored tables that a program opens, with just the columns that it reads.
 * The store has a connection of its own, which is closed before the user's SQL runs.
 */
export function copyFromStore(
  db: Sqlite.Database,
  program: Instruction[],
  { storeFile, tables, sources }: Setup,
): void {
  const rootPageOf = db.prepare<[string], number>('SELECT rootpage FROM sqlite_schema WHERE name = ?').pluck()
  let store: Sqlite.Database | undefined
  try {
    for (const [table, source] of Object.entries(sources)) {
      const page = rootPageOf.get(table)
      const cursors = program.filter(({ opcode, p2 }) => opcode === 'OpenRead' && p2 === page).map(({ p1 }) => p1)
      if (cursors.length === 0) continue
      const isRead = (index: number): boolean =>
        program.some(({ opcode, p1, p2 }) => opcode === 'Column' && cursors.includes(p1) && p2 === index)
      const columns = Object.keys(tables[table] ?? {}).map((name, index) => (isRead(index) ? `"${name}"` : 'NULL'))
      const insert = db.prepare(`INSERT INTO "${table}" VALUES (${columns.map(() => '?')})`)
      store ??= new Sqlite(storeFile, { readonly: true })
      for (const row of rowsOf(store, source, columns)) insert.run(row)
    }
  } finally {
    store?.close()
  }
}

function* rowsOf(store: Sqlite.Database, { sql, params }: Source, columns: string[]): Generator<unknown> {
  const positions = store.prepare(`SELECT DISTINCT position FROM (${sql}) ORDER BY 1`).pluck().all(params)
  const between = store.prepare(
    `SELECT ${columns} FROM (${sql}) WHERE position BETWEEN :first AND :last ORDER BY position`,
  )
  for (let start = 0; start < positions.length; start += rowsPerRead) {
    const some = positions.slice(start, start + rowsPerRead)
    yield* between.raw().iterate({ ...params, first: some[0], last: some.at(-1) })
  }
}
