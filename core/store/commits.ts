import { closeSync, fdatasyncSync, openSync } from 'node:fs'
import type Sqlite from 'better-sqlite3'
import { messageOf, type Settings } from '#sdk'
import type { Log } from '../log.ts'

const groupMs = 500

/**
 * Every commit is synced before it returns, unless it is made through one of these two exceptions.
 * They let several commits share one sync of the write-ahead log. With a rollback journal they change nothing.
 */
export class Commits {
  readonly #sqlite: Sqlite.Database
  readonly #durability: Settings['durability']
  readonly #log: Log
  /** SQLite locks the store and its index but never the log, so a descriptor of our own drops no lock. */
  readonly #wal: number | undefined
  #isOwed = false
  #timer: NodeJS.Timeout | undefined

  constructor(sqlite: Sqlite.Database, durability: Settings['durability'], log: Log) {
    this.#sqlite = sqlite
    this.#durability = durability
    this.#log = log
    if (sqlite.pragma('journal_mode', { simple: true }) === 'wal') this.#wal = openSync(`${sqlite.name}-wal`, 'r+')
  }

  /** For a record of what changed nothing. It is synced within a second, or under full durability as a change is. */
  inGroup<Result>(write: () => Result): Result {
    return this.#durability === 'full' ? this.beforeReply(write) : this.#unsynced(write)
  }

  /** For a change that callers learn of only from a call's reply or an event. It is synced before the next of those. */
  beforeReply<Result>(write: () => Result): Result {
    this.#isOwed = true
    return this.#unsynced(write)
  }

  /** Syncs the changes that must not be told of before that. */
  settle(): void {
    if (this.#isOwed) this.#sync()
  }

  close(): void {
    if (this.#isOwed || this.#timer) this.#syncOrLog()
    if (this.#wal !== undefined) closeSync(this.#wal)
  }

  #unsynced<Result>(write: () => Result): Result {
    if (this.#wal === undefined || this.#sqlite.inTransaction) return write()
    this.#sqlite.exec('PRAGMA synchronous = NORMAL')
    try {
      return write()
    } finally {
      this.#sqlite.exec('PRAGMA synchronous = FULL')
      this.#timer ??= setTimeout(() => this.#syncOrLog(), groupMs).unref()
    }
  }

  #sync(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    this.#isOwed = false
    if (this.#wal !== undefined) fdatasyncSync(this.#wal)
  }

  #syncOrLog(): void {
    try {
      this.#sync()
    } catch (error) {
      this.#log(`Could not sync the store: ${messageOf(error)}`, { level: 'error' })
    }
  }
}
