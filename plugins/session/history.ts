import { and, count, desc, eq, sql } from 'drizzle-orm'
import { newId } from '#lib/ids'
import { type Database, HostError, type Session } from '#sdk'
import type { Branch, Revert } from './records.ts'
import { branches, checkpoints, states } from './tables.ts'

export type StoredCheckpoint = typeof checkpoints.$inferSelect
type State = Partial<typeof states.$inferSelect>
type Contents = Omit<
  StoredCheckpoint,
  'checkpoint_id' | 'session_id' | 'branch_id' | 'parent_checkpoint_id' | 'created_at'
>

/** One session's branches and checkpoints, as the store has them. It can reach no other session's. */
export class History {
  readonly #db: Database
  readonly #sessionId: string

  constructor(db: Database, session: Session) {
    this.#db = db
    this.#sessionId = session.id
  }

  state(): State {
    return this.#db.select().from(states).where(eq(states.session_id, this.#sessionId)).get() ?? {}
  }

  /** Oldest first. Every session has `main`, which is stored once it has a checkpoint. */
  branches(): [Branch, ...Branch[]] {
    const [main, ...forks] = this.#db
      .select()
      .from(branches)
      .where(eq(branches.session_id, this.#sessionId))
      .orderBy(sql`rowid`)
      .all()
    const branch_id = this.#sessionId.replace(/^[a-z]+/, 'branch')
    return [main ?? { branch_id, name: 'main', from_checkpoint_id: null, head_checkpoint_id: null }, ...forks]
  }

  /** By default, the current one. */
  branch(id = this.state().branch_id): Branch {
    const all = this.branches()
    const branch = id ? all.find(({ branch_id }) => branch_id === id) : all[0]
    if (branch) return branch
    throw new HostError('not_found', `This session has no branch "${id}". session_status lists them.`)
  }

  checkpoint(id: string): StoredCheckpoint {
    const isWanted = and(eq(checkpoints.session_id, this.#sessionId), eq(checkpoints.checkpoint_id, id))
    const checkpoint = this.#db.select().from(checkpoints).where(isWanted).get()
    if (checkpoint) return checkpoint
    throw new HostError('not_found', `This session has no checkpoint "${id}". session_status lists them.`)
  }

  newestCheckpoints(limit: number): StoredCheckpoint[] {
    const isOwn = eq(checkpoints.session_id, this.#sessionId)
    return this.#db.select().from(checkpoints).where(isOwn).orderBy(desc(sql`rowid`)).limit(limit).all()
  }

  checkpointCount(): number {
    const isOwn = eq(checkpoints.session_id, this.#sessionId)
    return this.#db.select({ all: count() }).from(checkpoints).where(isOwn).get()?.all ?? 0
  }

  /** It becomes the head of the current branch. */
  addCheckpoint(contents: Contents): StoredCheckpoint {
    const branch = this.branch()
    const checkpoint = {
      ...contents,
      checkpoint_id: newId('checkpoint'),
      session_id: this.#sessionId,
      branch_id: branch.branch_id,
      parent_checkpoint_id: branch.head_checkpoint_id,
      created_at: Date.now(),
    }
    this.#db.transaction(() => {
      this.#db.insert(checkpoints).values(checkpoint).run()
      this.#saveBranch({ ...branch, head_checkpoint_id: checkpoint.checkpoint_id })
    })
    return checkpoint
  }

  /** It becomes the current branch. */
  addBranch(name: string, checkpointId: string): Branch {
    const branch = {
      branch_id: newId('branch'),
      name,
      from_checkpoint_id: checkpointId,
      head_checkpoint_id: checkpointId,
    }
    this.#goOnWith(branch, {})
    return branch
  }

  beginRevert({ checkpoint_id, undo_checkpoint_id }: Revert): void {
    // After a revert that was cut short, the way back still leads to the files from before that one.
    const revert = { checkpoint_id, undo_checkpoint_id: this.state().revert?.undo_checkpoint_id ?? undo_checkpoint_id }
    this.#change({ revert, branched_at: Date.now() })
  }

  endRevert(branchId: string, checkpointId: string): void {
    this.#goOnWith({ ...this.branch(branchId), head_checkpoint_id: checkpointId }, { revert: null })
  }

  noteCrash(): void {
    this.#change({ crash_noticed_at: Date.now() })
  }

  #goOnWith(branch: Branch, changes: State): void {
    this.#db.transaction(() => {
      this.#saveBranch(branch)
      this.#change({ ...changes, branch_id: branch.branch_id, branched_at: Date.now() })
    })
  }

  #saveBranch(branch: Branch): void {
    this.#db
      .insert(branches)
      .values({ ...branch, session_id: this.#sessionId })
      .onConflictDoUpdate({ target: branches.branch_id, set: { head_checkpoint_id: branch.head_checkpoint_id } })
      .run()
  }

  #change(changes: State): void {
    this.#db
      .insert(states)
      .values({ ...changes, session_id: this.#sessionId })
      .onConflictDoUpdate({ target: states.session_id, set: changes })
      .run()
  }
}
