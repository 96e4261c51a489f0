import { and, desc, eq, getTableColumns, gte, isNotNull, lt, lte, sql } from 'drizzle-orm'
import type { Database } from '#sdk'
import { placeholders } from '#sdk/placeholders'
import type { CellUse, Span } from './contract.ts'
import { type Use, uses } from './tables.ts'

type NewUse = Omit<Use, 'id'>

// Spelled out, since a partial index serves no query that has a parameter here.
const isRead = sql`${uses.access} = 'read'`
const isWrite = sql`${uses.access} = 'write'`
const writesPerPage = 1000

export class UseLog {
  readonly #db: Database
  readonly #insert
  readonly #sameRead
  readonly #cellWrites

  constructor(db: Database) {
    const { id, ...columns } = getTableColumns(uses)
    const given = placeholders(columns)
    const same = (...names: (keyof NewUse)[]) => names.map((name) => eq(uses[name], given[name]))
    const startsStamp = and(gte(uses.stamp, given.stamp), lt(uses.stamp, sql`${given.stamp} || '~'`))
    this.#db = db
    this.#insert = db.insert(uses).values(given).prepare()
    this.#sameRead = db
      .select({ id })
      .from(uses)
      .where(and(isRead, ...same('frame_id', 'generation', 'path', 'stamp')))
      .prepare()
    this.#cellWrites = db
      .select()
      .from(uses)
      .where(and(isWrite, ...same('session_id', 'path'), startsStamp, isNotNull(uses.cell_id)))
      .orderBy(desc(id))
      .prepare()
  }

  /** They have already happened, so a full disk may delay them but not lose them. */
  add(added: NewUse[]): void {
    const db = this.#db
    const insertAll = (): void => {
      for (const use of added) if (use.access === 'write' || !this.#sameRead.get(use)) this.#insert.run(use)
    }
    db.room.eventually(() => db.commits.beforeReply(() => db.transaction(insertAll)))
  }

  /** Only cells' reads are logged. */
  reads(sessionId: string, { frame_id, generation, before, until }: Span, limit = Number.MAX_SAFE_INTEGER): CellUse[] {
    const inSpan = and(
      eq(uses.session_id, sessionId),
      eq(uses.frame_id, frame_id),
      generation === undefined ? undefined : eq(uses.generation, generation),
      before === undefined ? undefined : lt(uses.id, before),
      until === undefined ? undefined : lte(uses.at, until),
    )
    return this.#db
      .select()
      .from(uses)
      .where(and(inSpan, isRead))
      .orderBy(desc(uses.id))
      .limit(limit)
      .all() as CellUse[]
  }

  /** The cells' writes to a path whose stamp begins with `start`, newest first. */
  cellWrites(session_id: string, path: string, start: string): CellUse[] {
    return this.#cellWrites.all({ session_id, path, stamp: start }) as CellUse[]
  }

  /** The writes of cells and calls at that time or later, newest first, in pages. */
  *writes(sessionId: string, since: number): Iterable<Use[]> {
    for (let before: number | undefined = Number.MAX_SAFE_INTEGER; before !== undefined; ) {
      const page: Use[] = this.#db
        .select()
        .from(uses)
        .where(and(isWrite, eq(uses.session_id, sessionId), lt(uses.id, before)))
        .orderBy(desc(uses.id))
        .limit(writesPerPage)
        .all()
        .filter(({ at }) => at >= since)
      yield page
      before = page[writesPerPage - 1]?.id
    }
  }
}
