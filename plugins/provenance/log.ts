import { and, desc, eq, getTableColumns, gte, isNotNull, lt, sql } from 'drizzle-orm'
import type { Database } from '#sdk'
import { placeholders } from '#sdk/placeholders'
import type { CellUse, Span } from './contract.ts'
import type { StepKey } from './steps.ts'
import { type Use, uses } from './tables.ts'

type NewUse = Omit<Use, 'id'>

// Spelled out, since a partial index serves no query that has a parameter here.
const isRead = sql`${uses.access} = 'read'`
const isWrite = sql`${uses.access} = 'write'`
const writesPerPage = 1000

export class UseLog {
  readonly #db: Database
  readonly #insert
  readonly #stepReads
  readonly #stampWrites
  readonly #cellWrites

  constructor(db: Database) {
    const { id, ...columns } = getTableColumns(uses)
    const given = placeholders(columns)
    const same = (...names: (keyof NewUse)[]) => names.map((name) => eq(uses[name], given[name]))
    const startsStamp = and(gte(uses.stamp, given.stamp), lt(uses.stamp, sql`${given.stamp} || '~'`))
    this.#db = db
    this.#insert = db.insert(uses).values(given).prepare()
    this.#stepReads = db
      .select()
      .from(uses)
      .where(and(isRead, ...same('frame_id', 'step')))
      .prepare()
    this.#stampWrites = db
      .select()
      .from(uses)
      .where(and(isWrite, startsStamp, isNotNull(uses.cell_id)))
      .orderBy(desc(sql`+${id}`))
      .prepare()
    this.#cellWrites = db
      .select()
      .from(uses)
      .where(and(isWrite, ...same('session_id', 'path'), startsStamp, isNotNull(uses.cell_id)))
      .orderBy(desc(id))
      .prepare()
  }

  /** They have already happened, so a full disk may delay them but not lose them. */
  add(added: NewUse[], beside?: () => void): void {
    const db = this.#db
    const insertAll = (): void => {
      beside?.()
      for (const use of added) this.#insert.run(use)
    }
    db.room.eventually(() => db.commits.beforeReply(() => db.transaction(insertAll)))
  }

  /** Only cells' reads are logged. */
  reads(sessionId: string, { frame_id, generation, before }: Span, limit = Number.MAX_SAFE_INTEGER): CellUse[] {
    const inSpan = and(
      eq(uses.session_id, sessionId),
      eq(uses.frame_id, frame_id),
      generation === undefined ? undefined : eq(uses.generation, generation),
      before === undefined ? undefined : lt(uses.id, before),
    )
    return this.#db
      .select()
      .from(uses)
      .where(and(inSpan, isRead))
      .orderBy(desc(uses.id))
      .limit(limit)
      .all() as CellUse[]
  }

  usesOf(sessionId: string, cellId: string): Use[] {
    return this.#db
      .select()
      .from(uses)
      .where(and(eq(uses.session_id, sessionId), eq(uses.cell_id, cellId)))
      .all()
  }

  readsOf({ frame_id, id }: StepKey): CellUse[] {
    return this.#stepReads.all({ frame_id, step: id }) as CellUse[]
  }

  /** The writes of any session's cells whose stamp begins with `start`, newest first. */
  writesOf(start: string): CellUse[] {
    return this.#stampWrites.all({ stamp: start }) as CellUse[]
  }

  lastWrite(sessionIds: string[], path: string): CellUse | undefined {
    return sessionIds.flatMap((id) => this.cellWrites(id, path, '').slice(0, 1)).sort((a, b) => b.id - a.id)[0]
  }

  /** The cells' writes to a path whose stamp begins with `start`, newest first. */
  cellWrites(session_id: string, path: string, start: string): CellUse[] {
    return this.#cellWrites.all({ session_id, path, stamp: start }) as CellUse[]
  }

  /** Those of the session's own kernel, oldest first. */
  writesByCells(sessionId: string): CellUse[] {
    const isWanted = and(isWrite, eq(uses.session_id, sessionId), eq(uses.frame_id, sessionId), isNotNull(uses.cell_id))
    return this.#db.select().from(uses).where(isWanted).orderBy(uses.id).all() as CellUse[]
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
