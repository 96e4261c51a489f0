import { and, between, desc, eq, getTableColumns, gte, lte, ne, type SQL, sql } from 'drizzle-orm'
import { messageOf } from '../../sdk/errors.ts'
import type { Log } from '../log.ts'
import type { Store } from './open.ts'
import { audit } from './tables.ts'

export type AuditRow = typeof audit.$inferSelect
export type AuditEntry = Omit<AuditRow, 'id'>

export interface AuditFilter {
  session?: string
  /** Only the rows of these sessions. */
  within?: readonly string[]
  /** The cell, or the call, that the calls were made for. */
  action?: string
  /** Text in the target or the arguments, in any letter case. */
  text?: string
  /** A glob, such as `science.*`. */
  method?: string
  caller?: string
  surface?: string
  exceptSurface?: string
  status?: AuditRow['status']
  /** Epoch milliseconds. */
  since?: number
  until?: number
  errorCode?: string
  newestFirst?: boolean
  /** The id of the last row already seen. */
  after?: number
}

const pageSize = 500
const scanSize = 10_000
const batch = { rows: 256, ms: 20 }
const hourMs = 3_600_000
const columns = Object.keys(getTableColumns(audit)).filter((name) => name !== 'id') as (keyof AuditEntry)[]

export class Audit {
  readonly #db: Store
  readonly #log: Log
  readonly #write
  #batch: AuditEntry[] = []
  #batchTimer?: NodeJS.Timeout
  #views = { hour: 0, seen: new Set<string>() }

  constructor(db: Store, log: Log) {
    this.#db = db
    this.#log = log
    db.$client.function('holds_text', { deterministic: true }, (json, text) =>
      Number(holdsText(String(json), String(text))),
    )
    // Every call pays for this, and drizzle's placeholders would add a third to it.
    this.#write = db.$client.prepare(
      `INSERT OR REPLACE INTO audit (id, ${columns.join(', ')}) VALUES (?${', ?'.repeat(columns.length)})`,
    )
  }

  /**
   * Adds a row and returns its id. Given the id of a `started` row, records how that call ended.
   * The row of a call that can change something is synced at once, and with it all that came before.
   */
  record(entry: AuditEntry, id: number | null = null): number {
    this.writeBatch()
    const write = (): number => this.#insert(entry, id)
    const { commits } = this.#db
    if (entry.effect === 'read') return commits.inGroup(write)
    const rowId = commits.beforeReply(write)
    commits.settle()
    return rowId
  }

  /** For a cell's reads, which can come by the thousand. They share a commit, which precedes any later row or look. */
  recordInBatch(entry: AuditEntry): void {
    if (this.#batch.push(entry) >= batch.rows) this.writeBatch()
    else this.#batchTimer ??= setTimeout(() => this.writeBatch(), batch.ms)
  }

  writeBatch(): void {
    if (this.#batch.length === 0) return
    const entries = this.#batch.splice(0)
    clearTimeout(this.#batchTimer)
    this.#batchTimer = undefined
    const { commits, room } = this.#db
    const insertAll = (): void => {
      for (const entry of entries) this.#insert(entry, null)
    }
    try {
      room.promptly(() => commits.inGroup(() => this.#db.transaction(insertAll)))
    } catch (error) {
      this.#log(`Could not audit ${entries.length} reads: ${messageOf(error)}`, { level: 'error' })
    }
  }

  /** A page that is left open repeats its views all day, so only each hour's first of a kind gets a row. */
  recordView(entry: AuditEntry): void {
    const hour = Math.floor(entry.at / hourMs)
    if (hour > this.#views.hour) this.#views = { hour, seen: new Set() }
    const kind = JSON.stringify([entry.caller, entry.session_id, entry.method, entry.error_code])
    if (this.#views.seen.has(kind)) return
    this.record(entry)
    this.#views.seen.add(kind)
  }

  /** 0 if there is no row. */
  newestId(): number {
    this.writeBatch()
    return this.#db.get<{ id: number }>(sql`SELECT coalesce(max(id), 0) AS id FROM audit`).id
  }

  *rows(filter?: AuditFilter): Generator<AuditRow> {
    for (const page of this.pages(filter)) yield* page
  }

  /** Each page costs a bounded read, and may be empty, so that a caller can let other work run between them. */
  *pages({ newestFirst, after, ...filter }: AuditFilter = {}): Generator<AuditRow[]> {
    const matches = conditionOf(filter)
    const newest = this.newestId()
    let [low, high] = newestFirst ? [1, Math.min(newest, (after ?? Infinity) - 1)] : [(after ?? 0) + 1, newest]
    while (low <= high) {
      const [from, to] = newestFirst ? [high - scanSize, high] : [low, Math.min(high, low + scanSize)]
      const page = this.#db
        .select()
        .from(audit)
        .where(and(matches, between(audit.id, from, to)))
        .orderBy(newestFirst ? desc(audit.id) : audit.id)
        .limit(pageSize)
        .all()
      const cutAt = page[pageSize - 1]?.id
      if (newestFirst) high = (cutAt ?? from) - 1
      else low = (cutAt ?? to) + 1
      yield page
    }
  }

  #insert(entry: AuditEntry, id: number | null): number {
    const values = columns.map((name) => entry[name])
    const stored = values.map((value) => (typeof value === 'object' && value ? JSON.stringify(value) : value))
    return Number(this.#write.run(id, ...stored).lastInsertRowid)
  }
}

function conditionOf(filter: AuditFilter): SQL | undefined {
  const { session, within, action, text, method, caller, surface, exceptSurface, status, errorCode, since, until } =
    filter
  return and(
    session ? eq(audit.session_id, session) : undefined,
    within && sql`${audit.session_id} IN (SELECT value FROM json_each(${JSON.stringify(within)}))`,
    action ? eq(audit.action_id, action) : undefined,
    text ? sql`holds_text(${audit.resources} || ${audit.args}, ${text})` : undefined,
    method ? sql`${audit.method} GLOB ${method}` : undefined,
    caller ? eq(audit.caller, caller) : undefined,
    surface ? eq(audit.surface, surface) : undefined,
    exceptSurface ? ne(audit.surface, exceptSurface) : undefined,
    status ? eq(audit.status, status) : undefined,
    errorCode ? sql`${audit.error_code} = ${errorCode}` : undefined,
    since ? gte(audit.at, since) : undefined,
    until ? lte(audit.at, until) : undefined,
  )
}

/** SQLite folds only ASCII, and the columns hold JSON, in which quotes and line ends are escaped. */
function holdsText(json: string, text: string): boolean {
  const [stored, wanted] = [json.normalize().toLowerCase(), text.normalize().toLowerCase()]
  return stored.includes(wanted) || stored.includes(JSON.stringify(wanted).slice(1, -1))
}
