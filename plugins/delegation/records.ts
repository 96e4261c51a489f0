import { and, count, eq, isNull, sql } from 'drizzle-orm'
import type { FrameRef } from 'labhost/plugins/completion/contract'
import type { Database, Plugin, Session } from '#sdk'
import { children } from './tables.ts'

export type ChildRecord = typeof children.$inferSelect

/** A frame's own children, oldest first. */
export function childrenOf(db: Database, { session, frameId }: FrameRef): ChildRecord[] {
  return db
    .select()
    .from(children)
    .where(and(eq(children.session_id, session.id), eq(children.parent_id, frameId)))
    .orderBy(sql`rowid`)
    .all()
}

/** Oldest first, which puts each after its parent. */
export function descendantsOf(db: Database, { session, frameId }: FrameRef): ChildRecord[] {
  const below = new Set([frameId])
  const all = db.select().from(children).where(eq(children.session_id, session.id)).orderBy(sql`rowid`).all()
  return all.filter(({ parent_id, frame_id }) => below.has(parent_id) && below.add(frame_id))
}

export function countChildren(db: Database, session: Session): number {
  return db.select({ total: count() }).from(children).where(eq(children.session_id, session.id)).get()?.total ?? 0
}

export function updateChild(db: Database, id: string, changes: Partial<ChildRecord>): void {
  db.update(children).set(changes).where(eq(children.frame_id, id)).run()
}

export const markUnfinishedLost: Plugin['recover'] = ({ db, session }) => {
  db.update(children)
    .set({ status: 'failed', stop_reason: 'lost', detail: 'The host died before it ended.' })
    .where(and(eq(children.session_id, session.id), isNull(children.stop_reason)))
    .run()
}
