import { hash } from 'node:crypto'
import { rmSync, statfsSync } from 'node:fs'
import { lstat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { and, eq, sql } from 'drizzle-orm'
import { handoutFolder } from 'labhost/plugins/kernel/contract'
import { fileStamp } from 'labhost/plugins/provenance/contract'
import { KeyedMutex } from '#lib/mutex'
import { makeFolder, syncToDisk } from '#lib/sync'
import { type Call, HostError, type Session } from '#sdk'
import type { Context } from '../context.ts'
import { copies, type VersionRow } from '../tables.ts'
import { failToStore, snapshotOf, withDraft } from './snapshots.ts'

type Copy = typeof copies.$inferSelect

const [leastFreeBytes, mostFreeBytes] = [512 * 2 ** 20, 8 * 2 ** 30]

/** Private copies of snapshots, in the one folder of the host's that a session's kernels can read. */
export class KernelCopies {
  readonly #context: Context
  readonly #copying = new KeyedMutex()
  /** Bytes that are promised to copies under way, which the disk does not count yet. */
  #promisedBytes = 0

  constructor(context: Context) {
    this.#context = context
  }

  async pathOf(call: Call, version: VersionRow): Promise<string> {
    const id = version.version_id
    // Libraries choose a reader by the extension, so that much of the name is kept.
    const extension = /(\.\w{1,10}){1,2}$/.exec(version.filename)?.[0] ?? ''
    const file = join(handoutFolder(call.session), 'artifacts', hash('sha256', id).slice(0, 32) + extension)
    await this.#copying.run(id, () => this.#ensure(call, version, file))
    return call.session.remote && call.caller.generation ? this.#context.needs.kernels.handOut(call, file) : file
  }

  /** The version of which this is the copy. */
  versionAt(session: Session, given: string): string | undefined {
    const { db } = this.#context
    const { id, remote } = session
    const file = remote ? given.replace(/^.*\/handouts(?=\/artifacts\/)/s, () => handoutFolder(session)) : given
    return db
      .select()
      .from(copies)
      .where(and(eq(copies.session_id, id), eq(copies.file, file)))
      .get()?.version_id
  }

  async #ensure(call: Call, version: VersionRow, file: string): Promise<void> {
    const { db } = this.#context
    const { version_id, session_id, size_bytes } = version
    const isThis = eq(copies.version_id, version_id)
    const stampNow = await lstat(file, { bigint: true }).then(fileStamp, () => undefined)
    const known = db.select().from(copies).where(isThis).get()
    const holder = call.caller.generation === undefined ? { outside: null } : { [call.frameId]: call.caller.generation }
    const lease = { pid: process.pid, holders: { ...(known?.pid === process.pid && known.holders), ...holder } }
    if (known) db.update(copies).set(lease).where(isThis).run()
    // With no sandbox, a cell can have changed its copy.
    if (stampNow && known?.stamp === stampNow) return
    if (!known) this.#reserve({ version_id, session_id, file, size_bytes, stamp: null, ...lease })

    this.#promisedBytes += size_bytes
    try {
      await withDraft(call, snapshotOf(call.session, version).read(), async (draft) => {
        await draft.sync().catch(failToStore)
        makeFolder(dirname(file))
        draft.moveTo(file)
        syncToDisk(dirname(file))
      })
      const stamp = fileStamp(await lstat(file, { bigint: true }))
      db.update(copies).set({ stamp }).where(isThis).run()
    } catch (error) {
      this.#remove({ version_id, file })
      throw error
    } finally {
      this.#promisedBytes -= size_bytes
    }
  }

  #reserve(copy: Copy): void {
    const { db } = this.#context
    const insertIfRoom = (): string | undefined => {
      if (this.#excess(copy)) this.#removeUnheld()
      const excess = this.#excess(copy)
      if (!excess) db.insert(copies).values(copy).run()
      return excess
    }
    const excess = db.transaction(insertIfRoom)
    if (!excess) return
    throw new HostError(
      'too_large',
      `No copy of ${copy.version_id} was made: it would ${excess}. A kernel's copies are freed when it restarts, ` +
        'and artifact_read needs none.',
    )
  }

  #excess({ session_id, size_bytes }: Copy): string | undefined {
    const { db, options, settings } = this.#context
    for (const scope of ['session', 'host'] as const) {
      const where = scope === 'session' ? eq(copies.session_id, session_id) : undefined
      const withThis = {
        Files: sql<number>`count(*) + 1`,
        Bytes: sql<number>`total(${copies.size_bytes}) + ${size_bytes}`,
      }
      const used = db.select(withThis).from(copies).where(where).get()
      for (const unit of ['Files', 'Bytes'] as const) {
        const option = `${scope}Cache${unit}` as const
        if ((used?.[unit] ?? 0) > options[option]) return `pass options.data.${option} (${options[option]})`
      }
    }
    const { bsize, blocks, bavail } = statfsSync(settings.dataDir)
    const reserve = options.freeDiskBytes ?? Math.min(mostFreeBytes, Math.max(leastFreeBytes, (bsize * blocks) / 20))
    const left = bsize * bavail - this.#promisedBytes - size_bytes
    return left < reserve ? `leave less than ${Math.round(reserve / 2 ** 20)} MiB of the disk free` : undefined
  }

  /** Removes the copies whose paths only kernels that have ended were given. */
  #removeUnheld(): void {
    const { db, needs } = this.#context
    const isHeld = ({ pid, holders, session_id }: Copy): boolean =>
      pid === process.pid
        ? Object.entries(holders).some(
            ([frame, held]) => held === null || held === needs.kernels.generation(session_id, frame),
          )
        : isAlive(pid)
    for (const copy of db.select().from(copies).all()) if (!isHeld(copy)) this.#remove(copy)
  }

  #remove({ version_id, file }: Pick<Copy, 'version_id' | 'file'>): void {
    rmSync(file, { force: true })
    this.#context.db.delete(copies).where(eq(copies.version_id, version_id)).run()
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM'
  }
}
