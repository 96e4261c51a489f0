import { and, desc, eq, sql } from 'drizzle-orm'
import { type Call, type Database, HostError, type Plugin, type PluginContext } from '#sdk'
import { type Ending, type Journal, partialOf } from './batch.ts'
import type { PartialBatch } from './methods.ts'
import { endings, openBatches, partialBatches } from './tables.ts'

/** Stores each answer as it comes, so that a host which is killed loses none that was paid for. */
export function journalOf({ db, secrets }: PluginContext, { session, frameId }: Call): Journal {
  const place = { session_id: session.id, frame_id: frameId }
  return {
    open: (batch_id, size) =>
      void db
        .insert(openBatches)
        .values({ ...place, batch_id, size })
        .run(),

    add(batch_id, position, ending) {
      const save = (): unknown =>
        db
          .insert(endings)
          .values({ batch_id, position, ending: secrets.mask(session, ending) })
          .run()
      db.room.eventually(() => db.commits.beforeReply(save))
    },

    close(batchId, partial) {
      const close = (): void => closeBatch(db, batchId, partial && { ...place, ...secrets.mask(session, partial) })
      db.room.eventually(() => db.transaction(close))
    },
  }
}

/** Only the caller's own, and with no id the latest. */
export function findPartial(db: Database, { session, frameId }: Call, id: string | undefined): PartialBatch {
  const { session_id, frame_id, batch_id } = partialBatches
  const batch = db
    .select()
    .from(partialBatches)
    .where(and(eq(session_id, session.id), eq(frame_id, frameId), id === undefined ? undefined : eq(batch_id, id)))
    .orderBy(desc(sql`rowid`))
    .get()
  if (batch) return batch
  throw new HostError(
    'not_found',
    `There is no partial batch${id === undefined ? '' : ` "${id}"`}. Only a list that failed or was interrupted is kept.`,
  )
}

export const recoverBatches: Plugin['recover'] = ({ db, session }) => {
  const open = db.select().from(openBatches).where(eq(openBatches.session_id, session.id)).orderBy(sql`rowid`).all()
  for (const { size, ...batch } of open) {
    const stored = db.select().from(endings).where(eq(endings.batch_id, batch.batch_id)).all()
    const ended = new Map<number, Ending>(stored.map(({ position, ending }) => [position, ending]))
    closeBatch(db, batch.batch_id, { ...batch, ...partialOf(batch.batch_id, size, ended) })
  }
}

function closeBatch(db: Database, batchId: string, partial: typeof partialBatches.$inferInsert | undefined): void {
  if (partial) db.insert(partialBatches).values(partial).run()
  db.delete(openBatches).where(eq(openBatches.batch_id, batchId)).run()
}
