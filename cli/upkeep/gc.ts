import { and, between, count, lt, max, min, notInArray, sql } from 'drizzle-orm'
import type { Engine } from '../../core/engine.ts'
import { localOperator } from '../../core/identity/team.ts'
import { storeBytes } from '../../core/store/open.ts'
import { shrinkStore } from '../../core/store/shrink.ts'
import { audit, deletedSessions, sessions } from '../../core/store/tables.ts'
import { inTurns } from '../../core/store/turns.ts'
import { messageOf } from '../../sdk/errors.ts'
import type { SessionSummary } from '../../sdk/session.ts'
import { UsageError } from '../exit.ts'
import { Expiry } from './expiry.ts'
import { walk } from './walk.ts'

export interface GcOptions {
  dryRun?: boolean
  ignoreAbsentPlugins?: boolean
}

/** What became of a session that is past its time, or in a dry run what would. */
export interface Verdict extends Pick<SessionSummary, 'id' | 'name' | 'project'> {
  status: 'deleted' | 'kept' | 'failed'
  reason: string | null
  /** Of the files that only deleted sessions used. */
  freed_bytes: number
}

export interface GcReport {
  dry_run: boolean
  sessions: Verdict[]
  audit_rows: number
  /** Null in a dry run, which cannot know. */
  store_freed_bytes: number | null
}

const dayMs = 86_400_000
const rowsAtOnce = 1000

export async function collectGarbage(engine: Engine, options: GcOptions): Promise<GcReport> {
  const { retention, dataDir } = engine.settings
  const { sessionDays, auditDays } = retention
  const { dryRun = false, ignoreAbsentPlugins } = options
  if (sessionDays && !ignoreAbsentPlugins) requireEveryPlugin(engine)
  const sizeBefore = storeBytes(dataDir)
  const verdicts = sessionDays ? await deleteSessions(engine, Date.now() - sessionDays * dayMs, dryRun) : []
  const gone = verdicts.filter(({ status }) => status === 'deleted').map(({ id }) => id)
  const audit_rows = auditDays ? await deleteAudit(engine, Date.now() - auditDays * dayMs, dryRun && gone) : 0
  if (!dryRun) await returnFreePages(engine)
  const store_freed_bytes = dryRun ? null : Math.max(0, sizeBefore - storeBytes(dataDir))
  return { dry_run: dryRun, sessions: verdicts, audit_rows, store_freed_bytes }
}

/** A plugin that is left out cannot say that it still needs a session. */
function requireEveryPlugin({ store, registry }: Engine): void {
  const owners = store.$client.prepare<[], string>("SELECT DISTINCT owner FROM migrations WHERE owner != 'core'")
  const absent = owners
    .pluck()
    .all()
    .filter((owner) => !registry.plugins.some(({ id }) => id === owner))
  if (absent.length === 0) return
  throw new UsageError(
    `The store holds data of plugins that this config leaves out: ${absent.join(', ')}. ` +
      'They may still need old sessions. Use the config that has them, or pass --ignore-absent-plugins.',
  )
}

async function deleteSessions(engine: Engine, cutoff: number, dryRun: boolean): Promise<Verdict[]> {
  const expiry = new Expiry(engine, cutoff)
  const linksLeft = new Map<string, number>()
  // All are judged before any goes, so that a dry run names exactly those that a real one deletes.
  const verdicts = engine.sessions.catalog
    .list(localOperator)
    .reverse()
    .filter(({ id }) => expiry.isExpired(id))
    .map(({ id, name, project }): Verdict => {
      return { id, name, project, status: 'kept', reason: expiry.holdOn(id) ?? null, freed_bytes: 0 }
    })
  for (const verdict of verdicts.filter(({ reason }) => !reason)) {
    const { id } = verdict
    try {
      const freed_bytes = bytesFreed(engine.sessions.catalog.ownFolders(id), linksLeft)
      // Measuring takes time, in which someone may have come back to the session.
      verdict.reason = expiry.isExpired(id) ? (expiry.holdOn(id) ?? null) : 'It was used or deleted a moment ago.'
      if (!dryRun) verdict.reason ??= (await expiry.delete(id)) ?? null
      if (!verdict.reason) Object.assign(verdict, { status: 'deleted', freed_bytes })
    } catch (error) {
      Object.assign(verdict, { status: 'failed', reason: messageOf(error) })
    }
  }
  return verdicts
}

/** Sessions share files through hard links, so a file counts only when its last name goes. */
function bytesFreed(folders: string[], linksLeft: Map<string, number>): number {
  let bytes = 0
  for (const folder of folders) {
    for (const { stats } of walk(Buffer.from(folder), () => {})) {
      if (!stats.isFile()) continue
      const inode = `${stats.dev}:${stats.ino}`
      const left = (linksLeft.get(inode) ?? Number(stats.nlink)) - 1
      if (left > 0) linksLeft.set(inode, left)
      else bytes += Number(stats.size)
    }
  }
  return bytes
}

/** A dry run passes the sessions that it would have deleted, and only counts. */
async function deleteAudit({ store }: Engine, cutoff: number, dryRun: false | string[]): Promise<number> {
  const staying = store
    .select({ id: sessions.id })
    .from(sessions)
    .where(dryRun ? notInArray(sessions.id, sql`(SELECT value FROM json_each(${JSON.stringify(dryRun)}))`) : undefined)
  const isDue = and(lt(audit.at, cutoff), notInArray(audit.session_id, staying))
  const due = store
    .select({ rows: count(), first: min(audit.id), last: max(audit.id) })
    .from(audit)
    .where(isDue)
    .get()
  if (dryRun || !due?.rows) return due?.rows ?? 0
  let deleted = 0
  let from = due.first ?? 0
  await inTurns(() => {
    const some = store.delete(audit).where(and(between(audit.id, from, from + rowsAtOnce), isDue))
    deleted += store.room.deleting(() => some.run().changes)
    from += rowsAtOnce
    return from <= (due.last ?? 0)
  })
  // Whose a deleted session was is kept only so that its owner can read its rows.
  const audited = store.selectDistinct({ id: audit.session_id }).from(audit)
  store.room.deleting(() => store.delete(deletedSessions).where(notInArray(deletedSessions.id, audited)).run())
  return deleted
}

async function returnFreePages({ store, processes, log }: Engine): Promise<void> {
  if (store.$client.pragma('auto_vacuum', { simple: true }) === 0) {
    // A store that was made without it has to be rewritten once, which takes room and would lock other hosts out.
    if (processes.isAlone() && !store.trouble()) store.$client.exec('PRAGMA auto_vacuum = INCREMENTAL; VACUUM')
    else log('This store will reuse its free space, but can return it only after a gc with no other host running.')
  }
  await shrinkStore(store)
}
