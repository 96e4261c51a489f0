import { readdirSync, rmSync, statSync } from 'node:fs'
import { hostname } from 'node:os'
import { basename, join } from 'node:path'
import { eq, ne } from 'drizzle-orm'
import { newId } from '#lib/ids'
import { type FileLock, isLocked, takeNewLock } from '#lib/lock'
import { makeFolder } from '#lib/sync'
import type { Rule } from '../../sdk/rule.ts'
import type { Store } from '../store/open.ts'
import { processes } from '../store/tables.ts'

/**
 * The host processes that share a data folder. Each holds a file lock while it lives, which,
 * unlike a pid or a heartbeat, is never fooled by a reused number or a paused process.
 */
export class Processes {
  readonly self = newId('proc')
  readonly #db: Store
  readonly #folder: string
  readonly #lock: FileLock

  constructor(db: Store, dataDir: string, label: string, rules: readonly Rule[]) {
    this.#db = db
    this.#folder = join(dataDir, 'processes')
    makeFolder(this.#folder)
    const description = `${label} (pid ${process.pid} on ${hostname()})`
    // In a transaction, so that `forgetDead` never finds the file between its making and its locking.
    this.#lock = db.room.urgently(() => db.transaction(() => takeNewLock(this.#lockFile(this.self))))
    db.room.promptly(() => db.insert(processes).values({ id: this.self, description, rules }).run())
  }

  isAlive(id: string): boolean {
    return id === this.self || isLocked(this.#lockFile(id))
  }

  describe(id: string): string {
    return this.#db.select().from(processes).where(eq(processes.id, id)).get()?.description ?? id
  }

  /** The configured rules of each other live host. */
  othersRules(): Rule[] {
    const others = this.#db.select().from(processes).where(ne(processes.id, this.self)).all()
    return others.flatMap(({ id, description, rules }) =>
      rules && this.isAlive(id) ? rules.map((rule) => ({ ...rule, id: `${rule.id}@${id}`, origin: description })) : [],
    )
  }

  /** Where a process takes the calls for its sessions. */
  socketOf(id: string): string {
    return join(this.#folder, `${id}.sock`)
  }

  /** Whether no other host is using the data folder. */
  isAlone(): boolean {
    return this.#known().every((id) => id === this.self || !this.isAlive(id))
  }

  forgetDead(): void {
    const forgetAll = (): void => {
      for (const id of this.#known()) if (!this.isAlive(id)) this.#forget(id)
    }
    this.#db.room.promptly(() => this.#db.transaction(forgetAll))
    for (const name of readdirSync(this.#folder))
      if (name.endsWith('.port')) removeIfAbandoned(join(this.#folder, name))
  }

  close(): void {
    this.#db.room.promptly(() => this.#forget(this.self))
    this.#lock.release()
  }

  /** One that was killed as it started or stopped has a file and no row. */
  #known(): string[] {
    const rows = this.#db.select().from(processes).all()
    const files = readdirSync(this.#folder).filter((name) => name.endsWith('.lock'))
    return [...new Set([...rows.map(({ id }) => id), ...files.map((name) => basename(name, '.lock'))])]
  }

  #forget(id: string): void {
    this.#db.delete(processes).where(eq(processes.id, id)).run()
    for (const file of [this.socketOf(id), this.#lockFile(id)]) rmSync(file, { force: true })
  }

  #lockFile(id: string): string {
    return join(this.#folder, `${id}.lock`)
  }
}

/** A file that has only just been made may be about to be locked. */
function removeIfAbandoned(mark: string): void {
  const madeAt = statSync(mark, { throwIfNoEntry: false })?.mtimeMs ?? 0
  if (Date.now() - madeAt > 1000 && !isLocked(mark)) rmSync(mark, { force: true })
}
