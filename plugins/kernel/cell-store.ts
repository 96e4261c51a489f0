import { and, desc, eq, getTableColumns, inArray, isNotNull, isNull, ne, or, sql } from 'drizzle-orm'
import type { Database, Session } from '#sdk'
import { placeholders } from '#sdk/placeholders'
import { type Cell, type CellOutline, type StoredCell, unfinishedStatuses } from './contract.ts'
import { cells, displays, generations } from './tables.ts'

/** The columns that name a cell's frame. */
export interface FrameKey {
  session_id: string
  frame_id: string
}

type Scope = Pick<FrameKey, 'session_id'> & Partial<FrameKey>

export interface DisplayContent {
  data: Record<string, unknown>
  metadata: Record<string, unknown>
}

type CellSummary = Pick<
  StoredCell,
  'cell_id' | 'status' | 'execution_count' | 'code' | 'created_at' | 'language' | 'ran_by'
>

export const hostStopped = {
  kind: 'lost',
  message: 'The host stopped before this cell ended. Its outputs may be incomplete, and its variables are lost.',
}

const keptFromFirstSave = ['cell_id', 'session_id', 'frame_id', 'code', 'created_at', 'language', 'ran_by']

export class CellStore {
  readonly #db: Database
  readonly #save

  constructor(db: Database) {
    this.#db = db
    const columns = getTableColumns(cells)
    const changing = Object.keys(columns).filter((name) => !keptFromFirstSave.includes(name))
    this.#save = db
      .insert(cells)
      .values(placeholders(columns))
      .onConflictDoUpdate({
        target: cells.cell_id,
        set: Object.fromEntries(changing.map((name) => [name, sql.raw(`excluded.${name}`)])),
      })
      .prepare()
  }

  save(frame: FrameKey, cell: Cell, code: string): void {
    const now = Date.now()
    this.#db.commits.beforeReply(() => this.#save.run({ ...frame, ...cell, code, created_at: now, updated_at: now }))
  }

  /** Makes several writes one commit, which shares its sync with the audit row of the call that tells of it. */
  together(write: () => void): void {
    this.#db.commits.beforeReply(() => this.#db.transaction(write))
  }

  /** For what has already happened, which a full disk may delay but not lose. It returns false if it has to wait. */
  eventually(write: () => void): boolean {
    return this.#db.room.eventually(() => this.together(write))
  }

  /** With no `frame_id`, it may be of any frame of the session. */
  get(scope: Scope, id: string): StoredCell | undefined {
    const isIt = and(at(scope), eq(cells.cell_id, id))
    return this.#db.select().from(cells).where(isIt).get()
  }

  *allInSession(session_id: string): Generator<StoredCell> {
    for (const { cell_id } of this.outline(session_id)) {
      const cell = this.get({ session_id }, cell_id)
      if (cell) yield cell
    }
  }

  outline(sessionId: string): CellOutline[] {
    const { cell_id, frame_id, status, created_at, updated_at } = cells
    return this.#db
      .select({ cell_id, frame_id, status, created_at, updated_at })
      .from(cells)
      .where(eq(cells.session_id, sessionId))
      .orderBy(sql`rowid`)
      .all()
  }

  list(frame: FrameKey, limit: number, before?: string): CellSummary[] {
    const { cell_id, status, execution_count, created_at, language, ran_by } = cells
    const code = sql<string>`substr(${cells.code}, 1, 2000)`
    const isOlder = before ? sql`rowid < (SELECT rowid FROM ${cells} WHERE cell_id = ${before})` : undefined
    return this.#db
      .select({ cell_id, status, execution_count, created_at, language, ran_by, code })
      .from(cells)
      .where(and(at(frame), isOlder))
      .orderBy(desc(sql`rowid`))
      .limit(limit)
      .all()
  }

  /** On a target, the cell that the last host left running. */
  leftRunning(frame: FrameKey): StoredCell | undefined {
    return this.#db
      .select()
      .from(cells)
      .where(and(at(frame), isUnfinishedIn(frame.session_id)))
      .get()
  }

  hasRunCells(frame: FrameKey): boolean {
    const hasRun = and(at(frame), isNotNull(cells.generation))
    return this.#db.select({ id: cells.cell_id }).from(cells).where(hasRun).limit(1).get() !== undefined
  }

  /** A new kernel knows nothing of the displays that the last one made. */
  nextGeneration({ frame_id }: FrameKey): number {
    const advance = (): number => {
      this.#db.delete(displays).where(eq(displays.frame_id, frame_id)).run()
      return this.#db
        .insert(generations)
        .values({ frame_id, generation: 1 })
        .onConflictDoUpdate({ target: generations.frame_id, set: { generation: sql`generation + 1` } })
        .returning()
        .get().generation
    }
    // A restart is how a cell that fills the disk is stopped for certain.
    return this.#db.room.urgently(() => this.#db.transaction(advance))
  }

  rememberDisplay(display: typeof displays.$inferInsert): void {
    this.#db.insert(displays).values(display).run()
  }

  /** Rewrites a display wherever a finished cell shows it, as a notebook does. */
  updateDisplay(frame: FrameKey, displayId: string, content: DisplayContent): void {
    const shown = and(eq(displays.frame_id, frame.frame_id), eq(displays.display_id, displayId))
    for (const { cell_id, position } of this.#db.select().from(displays).where(shown).all()) {
      const outputs = this.get(frame, cell_id)?.outputs ?? []
      Object.assign(outputs[position] ?? {}, content)
      this.#db.commits.beforeReply(() =>
        this.#db.update(cells).set({ outputs }).where(eq(cells.cell_id, cell_id)).run(),
      )
    }
  }
}

function at({ session_id, frame_id }: Scope): ReturnType<typeof and> {
  return and(eq(cells.session_id, session_id), frame_id === undefined ? undefined : eq(cells.frame_id, frame_id))
}

function isUnfinishedIn(sessionId: string): ReturnType<typeof and> {
  return and(eq(cells.session_id, sessionId), inArray(cells.status, unfinishedStatuses))
}

/** Why a session is in use though it has been silent: a cell may compute for days and print nothing. */
export function unfinishedWork(db: Database, sessionId: string): string | undefined {
  const cell = db.select({ id: cells.cell_id }).from(cells).where(isUnfinishedIn(sessionId)).get()
  return cell && `Its cell ${cell.id} has not ended.`
}

/** On a target, the one that the session's own kernel had begun runs on. */
export function markUnfinishedCellsLost(db: Database, { id, remote }: Session): void {
  const isOver = remote && or(isNull(cells.generation), ne(cells.frame_id, id))
  db.update(cells)
    .set({ status: 'lost', notices: sql`json_insert(notices, '$[#]', json(${JSON.stringify(hostStopped)}))` })
    .where(and(isUnfinishedIn(id), isOver))
    .run()
}
