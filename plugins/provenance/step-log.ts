import { and, eq, getTableColumns, sql } from 'drizzle-orm'
import type { Database } from '#sdk'
import { placeholders } from '#sdk/placeholders'
import type { Step, StepKey } from './steps.ts'
import { steps } from './tables.ts'

export type StepRow = typeof steps.$inferSelect

const selected = { ...getTableColumns(steps), position: sql<number>`rowid` }

export class StepLog {
  readonly #db: Database
  readonly #save
  readonly #one

  constructor(db: Database) {
    const given = placeholders(getTableColumns(steps))
    this.#db = db
    // A step is reported again when there is more to say, and its marks are then added to.
    const marks = sql`(SELECT json_group_array(value) FROM (
      SELECT value FROM json_each(facts, '$.marks') UNION SELECT value FROM json_each(excluded.facts, '$.marks')))`
    const set = { facts: sql`json_set(excluded.facts, '$.marks', json(${marks}))` }
    this.#save = db
      .insert(steps)
      .values(given)
      .onConflictDoUpdate({ target: [steps.frame_id, steps.id], set })
      .prepare()
    this.#one = db
      .select(selected)
      .from(steps)
      .where(and(eq(steps.frame_id, given.frame_id), eq(steps.id, given.id)))
      .prepare()
  }

  save(row: StepRow): void {
    this.#save.run(row)
  }

  get({ frame_id, id }: StepKey): Step | undefined {
    const row = this.#one.get({ frame_id, id })
    return row && toStep(row)
  }

  /** In the order in which they began. */
  inFrame(frameId: string, cellId?: string): Step[] {
    const isWanted = and(eq(steps.frame_id, frameId), cellId === undefined ? undefined : eq(steps.cell_id, cellId))
    return this.#db.select(selected).from(steps).where(isWanted).orderBy(steps.id).all().map(toStep)
  }
}

function toStep({ facts, ...row }: StepRow & { position: number }): Step {
  return { ...row, ...facts }
}
